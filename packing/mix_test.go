package packing

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/resources"
)

func encoded(t *testing.T, m *Mix) []byte {
	t.Helper()
	data, err := msgpack.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded(t *testing.T, m *Mix) (copied *Mix) {
	t.Helper()
	if err := msgpack.Unmarshal(encoded(t, m), &copied); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestMixIsImmutableStorableAndBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var mix *Mix
	for step := range 1000 {
		var size resources.Vector
		for i := range size {
			size[i] = math.MaxInt64 >> random.IntN(2)
		}
		size[resources.GPU] = 1 + random.Int64N(wholeDevice)
		models, count := []string{strconv.Itoa(random.IntN(100))}, random.IntN(50)
		before := encoded(t, mix)
		next := mix.Add(&size, models, count)
		if !bytes.Equal(before, encoded(t, mix)) {
			t.Fatalf("step %d: Add changed its receiver", step)
		}
		if !bytes.Equal(encoded(t, next), encoded(t, decoded(t, mix).Add(&size, models, count))) {
			t.Fatalf("step %d: a stored mix went its own way", step)
		}
		if len(before) > 32<<10 {
			t.Fatalf("step %d: the mix takes %d bytes", step, len(before))
		}
		mix = next
	}
}

func TestMixForgetsAHugeRequest(t *testing.T) {
	mix := (*Mix)(nil).Add(size(1, 8000), []string{"old"}, 10_000_000)
	for range 10 * halfLife {
		mix = mix.Add(size(1, 500), nil, 1)
	}
	if shapes := mix.Published.Shapes; len(shapes) != 1 || shapes[0].Size != *size(1, 500) {
		t.Errorf("%d shapes remain, the first %v", len(shapes), shapes[0].Size)
	}
}

func TestSimilarSizesAreAveraged(t *testing.T) {
	mix := (*Mix)(nil).Add(size(1000, 500), nil, 1).Add(size(1400, 500), nil, 3)
	if shapes := mix.Published.Shapes; len(shapes) != 1 || shapes[0].Size != *size(1300, 500) {
		t.Errorf("%d shapes, the first %v", len(shapes), shapes[0].Size)
	}
}

func TestAnEqualMixKeepsTheCache(t *testing.T) {
	mix := (*Mix)(nil).Add(size(1, 500), nil, 10)
	var p Packer
	p.SetMix(mix)
	p.SetNode(1, host("", 8, 1000))
	p.Best(size(1, 500), everywhere)
	p.SetMix(decoded(t, mix.Add(size(2, 250), nil, 1)))
	if len(p.sheets.all[0].pages) == 0 {
		t.Error("the cache was dropped")
	}
}
