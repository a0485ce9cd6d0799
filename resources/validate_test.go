package resources

import (
	"math/rand/v2"
	"testing"
)

func anyCatalog(random *rand.Rand) Catalog {
	catalog := make(Catalog, MaxTypes)
	for slot := range catalog {
		t := &catalog[slot]
		t.Min, t.Step, t.Default = random.Int64N(3)*700, random.Int64N(4)*333, random.Int64N(2)
		t.Max = []int64{Unlimited, t.Min, t.Min + random.Int64N(4000)}[random.IntN(3)]
	}
	return catalog
}

func TestNormalizeIsIdempotentWithinBoundsAndOnlyRoundsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	for range 20_000 {
		catalog, asked := anyCatalog(random), anyVector(random) // not validated
		size := catalog.Normalize(asked)
		if catalog.Normalize(size) != size || catalog.Validate(size) != nil {
			t.Fatalf("%v gives %v, and then %v", asked, size, catalog.Normalize(size))
		}
		for slot, kind := range catalog {
			want, got := asked[slot], size[slot]
			if want <= 0 && kind.Default == 0 && got == 0 {
				continue
			}
			floor := min(max(want, kind.Min), kind.Max)
			if got < floor || got > kind.Max || got-floor >= max(kind.Step, 1) || got != kind.Max && got%max(kind.Step, 1) != 0 {
				t.Fatalf("under %+v, %d gives %d", kind, want, got)
			}
		}
	}
}

func TestWithinGivesANormalSizeThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for range 20_000 {
		catalog, room := anyCatalog(random), anyVector(random)
		size := catalog.Within(room)
		normal := catalog.Normalize(size)
		for slot := range size {
			if size[slot] < 0 || size[slot] > 0 && (size[slot] > room[slot] || normal[slot] != size[slot]) {
				t.Fatalf("under %+v, %d gives %d", catalog[slot], room[slot], size[slot])
			}
		}
	}
}

func TestValidateFindsEveryFault(t *testing.T) {
	catalog := Builtin()
	catalog[1].Max = 1 << 30
	findings := catalog.Validate(Vector{-1000, 2 << 30, 0})
	if len(findings) != 2 || findings[0].String() != "cpu -1 is negative" || findings[1].String() != "memory 2Gi is above the cluster's maximum of 1Gi" {
		t.Errorf("the findings are %v", findings)
	}
}
