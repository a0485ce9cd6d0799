package resources

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// anyVector favours the values at which arithmetic and ordering go wrong.
func anyVector(random *rand.Rand) (v Vector) {
	edges := []int64{0, 0, 0, 1, -1, 1000, math.MaxInt64, math.MinInt64, math.MaxInt64 / 2, random.Int64N(5000)}
	for range random.IntN(4) {
		v[random.IntN(4)*5] = edges[random.IntN(len(edges))]
	}
	return v
}

func TestArithmeticIsExactOrChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		a, b, n := anyVector(random), anyVector(random), random.Int64N(4)
		for name, op := range map[string]struct {
			apply func(*Vector) bool
			exact func(z *big.Int, slot int) bool
		}{
			"add": {func(v *Vector) bool { return v.Add(&b) }, func(z *big.Int, i int) bool { return z.Add(z, big.NewInt(b[i])).IsInt64() }},
			"sub": {func(v *Vector) bool { return v.Sub(&b) }, func(z *big.Int, i int) bool { return z.Sub(z, big.NewInt(b[i])).IsInt64() }},
			"scale": {func(v *Vector) bool { return v.Scale(n) }, func(z *big.Int, i int) bool {
				return z.Mul(z, big.NewInt(n)).IsInt64() && a[i] >= 0
			}},
		} {
			want, wantOK := a, true
			for i := range a {
				z := big.NewInt(a[i])
				wantOK = op.exact(z, i) && wantOK
				want[i] = z.Int64()
			}
			if !wantOK {
				want = a
			}
			if got := a; op.apply(&got) != wantOK || got != want {
				t.Fatalf("%s of %v and %v or %d gives %v, not %v", name, a, b, n, got, want)
			}
		}
	}
}

func TestTimesIsHowManyFitOneAfterAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 20_000 {
		size, room := Max(anyVector(random), Vector{}), anyVector(random)
		want := 0
		for left := room; want < 7 && size.Fits(&left); want++ {
			left.Sub(&size)
		}
		if got := size.Times(&room, 7); got != want {
			t.Fatalf("%v fits in %v %d times, not %d", size, room, want, got)
		}
	}
}

func TestOrderingIsTotalAndAgreesWithEquality(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for range 50_000 {
		a, b, c := anyVector(random), anyVector(random), anyVector(random)
		ab, bc := a.Compare(&b), b.Compare(&c)
		if (ab == 0) != (a == b) || ab != -b.Compare(&a) || ab <= 0 && bc <= 0 && a.Compare(&c) > 0 {
			t.Fatalf("the order breaks a law on %v, %v and %v", a, b, c)
		}
	}
}

func TestArithmeticAllocatesNothing(t *testing.T) {
	a, b, catalog := Vector{4, 8}, Vector{1, 2}, Builtin()
	if allocations := testing.AllocsPerRun(100, func() {
		if v := catalog.Normalize(Max(a, b)); !v.Add(&b) || !v.Sub(&b) || !v.Scale(2) || b.Times(&v, 9) == 0 || v.Compare(&b) == 0 {
			t.Fatal("the arithmetic is wrong")
		}
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
