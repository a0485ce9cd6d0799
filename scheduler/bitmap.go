package scheduler

import "github.com/weft/weft/events"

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
