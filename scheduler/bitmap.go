package scheduler

import (
	"slices"

	"github.com/weft/weft/events"
)

// bitmap is a set of nodes. It grows as needed.
type bitmap []uint64

func (b bitmap) word(i int) uint64 {
	if i < len(b) {
		return b[i]
	}
	return 0
}

func (b *bitmap) set(id events.NodeID, member bool) {
	i := int(id / 64)
	if i >= len(*b) {
		*b = append(*b, make(bitmap, i+1-len(*b))...)
	}
	(*b)[i] &^= 1 << (id % 64)
	if member {
		(*b)[i] |= 1 << (id % 64)
	}
}

func (b bitmap) has(id events.NodeID) bool { return b.word(int(id/64))&(1<<(id%64)) != 0 }

func (b bitmap) empty() bool {
	return !slices.ContainsFunc(b, func(word uint64) bool { return word != 0 })
}

// and removes from b what other lacks, and returns b.
func (b bitmap) and(other bitmap) bitmap {
	for i := range b {
		b[i] &= other.word(i)
	}
	return b
}
