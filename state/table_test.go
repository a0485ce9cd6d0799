package state

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type version struct {
	table Table[uint64, int]
	model map[uint64]int
}

// Every fork must keep agreeing with a map, whatever is done to its descendants.
func TestTableAgreesWithAMapAcrossForks(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		versions := []*version{{model: map[uint64]int{}}}
		for range 30 {
			parent := versions[random.IntN(len(versions))]
			next := &version{parent.table, maps.Clone(parent.model)}
			next.table.fork()
			base, span := random.Uint64N(2)<<random.IntN(40), uint64(1)<<random.IntN(13)
			for range random.IntN(200) {
				if id := base + random.Uint64N(span); random.IntN(3) == 0 {
					next.table.Delete(id)
					delete(next.model, id)
				} else {
					next.model[id] = random.IntN(3)
					*next.table.Edit(id) = next.model[id]
				}
			}
			versions = append(versions, next)
		}
		for _, v := range versions {
			v.check(t, random.Uint64N(3000))
			v.checkChanged(t, versions[random.IntN(len(versions))])
		}
	}
}

func (v *version) check(t *testing.T, from uint64) {
	var got []uint64
	for id, value := range v.table.From(from) {
		if *value != v.model[id] || v.table.Get(id) != value {
			t.Fatalf("id %d holds %d, not %d", id, *value, v.model[id])
		}
		got = append(got, id)
	}
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(v.model)), func(id uint64) bool { return id < from })
	if !slices.Equal(got, want) || v.table.Len() != len(v.model) {
		t.Fatalf("from %d the table has %v of %d, not %v of %d", from, got, v.table.Len(), want, len(v.model))
	}
}

func (v *version) checkChanged(t *testing.T, old *version) {
	want := map[uint64]bool{}
	for _, pair := range [][2]*version{{v, old}, {old, v}} {
		for id, value := range pair[0].model {
			if other, found := pair[1].model[id]; !found || other != value {
				want[id] = true
			}
		}
	}
	if got := slices.Sorted(v.table.Changed(&old.table)); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("the changes are %v, not %v", got, want)
	}
}

func TestAnEmptiedTableKeepsNoPages(t *testing.T) {
	var table Table[uint64, int]
	for id := range uint64(10_000) {
		table.Edit(id)
	}
	for id := range uint64(10_000) {
		table.Delete(id)
	}
	if table.root.used != 0 || *table.root.kids != [branchSize]*branch[int]{} {
		t.Errorf("the root still has branches %b", table.root.used)
	}
}
