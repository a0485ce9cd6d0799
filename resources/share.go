package resources

import "math/bits"

// Everything is the Share of one who uses all of some type.
const Everything = 1 << 40

// Share returns the dominant share of v: the largest fraction that it is of any
// type in total, in units of which Everything is the whole. Types that total
// lacks do not count.
func (v *Vector) Share(total *Vector) (share int64) {
	const ceiling = Everything << 10
	for i, used := range v {
		if used <= 0 || total[i] <= 0 {
			continue
		}
		if used>>10 >= total[i] {
			return ceiling
		}
		high, low := bits.Mul64(uint64(used), Everything)
		part, _ := bits.Div64(high, low, uint64(total[i]))
		share = max(share, min(int64(part), ceiling))
	}
	return share
}

// Overlaps reports whether v and w both have some of one type.
func (v *Vector) Overlaps(w *Vector) bool {
	for i := range v {
		if v[i] > 0 && w[i] > 0 {
			return true
		}
	}
	return false
}

// Or returns p's amounts, with another in each slot that p does not give.
func (p Partial) Or(otherwise int64) Vector {
	for slot, given := range p.Given {
		if !given {
			p.Amounts[slot] = otherwise
		}
	}
	return p.Amounts
}
