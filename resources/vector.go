// Package resources is the arithmetic of sizes: fixed-width vectors, the
// catalogue of types that names their slots, and the units people type.
//
// Nothing here knows what a slot means. CPU and memory are two catalogue
// entries like any other.
package resources

import (
	"math"
	"math/bits"
	"slices"
)

// MaxTypes is the width of a Vector, and so the most types a cluster can have.
const MaxTypes = 16

// Vector holds one amount per resource type, in catalogue order. Two vectors
// are equal when == says so.
type Vector [MaxTypes]int64

// Add adds w to v. On overflow it reports false and leaves v as it was.
func (v *Vector) Add(w *Vector) bool {
	var sum Vector
	var overflow int64
	for i := range v {
		sum[i] = v[i] + w[i]
		overflow |= (v[i] ^ sum[i]) & (w[i] ^ sum[i])
	}
	return v.keep(&sum, overflow >= 0)
}

// Sub subtracts w from v. On overflow it reports false and leaves v as it was.
func (v *Vector) Sub(w *Vector) bool {
	var difference Vector
	var overflow int64
	for i := range v {
		difference[i] = v[i] - w[i]
		overflow |= (v[i] ^ w[i]) & (v[i] ^ difference[i])
	}
	return v.keep(&difference, overflow >= 0)
}

// Scale multiplies v by n. If anything is negative or the product overflows,
// it reports false and leaves v as it was.
func (v *Vector) Scale(n int64) bool {
	var product Vector
	ok := n >= 0
	for i := range v {
		high, low := bits.Mul64(uint64(v[i]), uint64(n))
		ok = ok && v[i] >= 0 && high == 0 && low <= math.MaxInt64
		product[i] = int64(low)
	}
	return v.keep(&product, ok)
}

func (v *Vector) keep(result *Vector, ok bool) bool {
	if ok {
		*v = *result
	}
	return ok
}

// Lacking returns the first type of which v needs more than room has, or -1.
// A type that v does not need is never lacking, even if room is overdrawn.
func (v *Vector) Lacking(room *Vector) int {
	for i := range v {
		if v[i] > room[i] && v[i] > 0 {
			return i
		}
	}
	return -1
}

// Fits reports whether room has enough of everything that v needs.
func (v *Vector) Fits(room *Vector) bool { return v.Lacking(room) < 0 }

// Times returns how many of v fit in room, up to limit.
func (v *Vector) Times(room *Vector, limit int) int {
	times := int64(limit)
	for i := range v {
		// Dividing only when the amount binds keeps extra types nearly free.
		high, low := bits.Mul64(uint64(v[i]), uint64(times))
		if have := max(room[i], 0); v[i] > 0 && (high != 0 || low > uint64(have)) {
			times = have / v[i]
		}
	}
	return int(times)
}

// Compare orders vectors slot by slot. The order is total and agrees with ==;
// it says nothing about fitting.
func (v *Vector) Compare(w *Vector) int { return slices.Compare(v[:], w[:]) }

// Max returns the larger amount of each type.
func Max(v, w Vector) Vector {
	for i := range v {
		v[i] = max(v[i], w[i])
	}
	return v
}

// Min returns the smaller amount of each type.
func Min(v, w Vector) Vector {
	for i := range v {
		v[i] = min(v[i], w[i])
	}
	return v
}
