package resources

import "testing"

// Where YARN converts between a type's units and truncates, Weft stores one
// exact integer, so amounts compare as they should.
func TestUnitsConvertExactly(t *testing.T) {
	parse := func(text string) int64 {
		amount, err := Bytes.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return amount
	}
	if parse("3Gi") != parse("3072Mi") || parse("3G")>>20 != 2861 || parse("2G") != parse("2000M") || parse("1Gi") == parse("1G") || parse("1M") != 1e6 {
		t.Error("units do not convert exactly")
	}
}

func TestEveryTypeCountsInOrderingAndFitting(t *testing.T) {
	without, with := Vector{1000, 1 << 30}, Vector{1000, 1 << 30, 0, 1}
	if without.Compare(&with) >= 0 || without != (Vector{1000, 1 << 30, 0, 0}) {
		t.Error("an extra type is not ordered like the others")
	}
	if larger, other := (Vector{2, 1}), (Vector{1, 9}); larger.Compare(&other) <= 0 || other.Fits(&larger) {
		t.Error("the order is not by slot, or is taken for fitting")
	}
	if room := (Vector{2000, 8 << 30}); without.Times(&room, 100) != 2 {
		t.Error("the scarcest type does not decide how many fit")
	}
}

func TestTheDominantShareIsOfTheScarcestTypeThatTheClusterHas(t *testing.T) {
	cluster := Vector{10, 10_000}
	share := func(v Vector) int64 { return v.Share(&cluster) }
	if share(Vector{1, 2048}) >= share(Vector{9, 1024}) || share(Vector{2, 5000}) != share(Vector{5, 2000}) ||
		share(Vector{1, 1000, 5}) >= share(Vector{1, 2000}) || share(cluster) != Everything || cluster.Share(&Vector{}) != 0 {
		t.Error("the shares are not dominant shares")
	}
}
