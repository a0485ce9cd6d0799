package scheduler

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/packing"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// index holds every node's room. Among nodes without GPUs it finds the first
// with room for a size; the others it keeps in a packer.
//
// Its rows are sets of nodes known to have less than some amount of a type
// free. A search skips them 64 at a time, checks the others exactly, and
// corrects the rows when a check fails. So taking from a node costs no upkeep,
// and a type that never runs short has no rows at all.
type index struct {
	rooms    []room // by node id
	open     bitmap // nodes without GPUs that take another container
	withGPUs bitmap
	reserved bitmap
	packer   *packing.Packer
	rows     [resources.MaxTypes][]*row
	plan     int
}

type room struct {
	state.Room
	model  string // of its GPUs
	marked uint32 // the types whose rows may hold this node
}

type row struct {
	below int64
	used  int // the last plan that did
	nodes bitmap
}

// nextPlan drops the rows that no search has used lately, such as those of
// parked requests, since every row costs something to correct.
func (x *index) nextPlan() {
	const idlePlans = 16
	x.plan++
	for slot, rows := range x.rows {
		x.rows[slot] = slices.DeleteFunc(rows, func(r *row) bool { return x.plan-r.used > idlePlans })
	}
}

// update replaces what is known of a node, and reports whether it gained room.
func (x *index) update(id events.NodeID, now *state.Room, model string) (gained bool) {
	for int(id) >= len(x.rooms) {
		x.rooms = append(x.rooms, room{})
	}
	r := &x.rooms[id]
	gained = now.Slots > 0 && (r.Slots == 0 || !now.Free.Fits(&r.Free) || now.Slots > r.Slots || now.Devices != nil && !slices.Equal(now.Devices, r.Devices) || now.Faulty != r.Faulty)
	r.Room, r.model = *now, model
	x.refresh(id, gained)
	return gained
}

// refresh has the sets and the packer follow a change in a node's room.
func (x *index) refresh(id events.NodeID, gained bool) {
	r := &x.rooms[id]
	x.open.set(id, r.Slots > 0 && r.Devices == nil)
	for marked := r.marked; gained && marked != 0; marked &= marked - 1 {
		x.mark(id, bits.TrailingZeros32(marked))
	}
	switch {
	case r.Slots > 0 && r.Devices != nil:
		var usable [events.MaxDevices]int16
		for i := range r.Devices {
			usable[i] = r.Usable(i)
		}
		x.withGPUs.set(id, true)
		x.packer.SetNode(uint32(id), &packing.Node{Free: r.Free, Devices: usable[:len(r.Devices)], Model: r.model})
	case x.withGPUs.has(id):
		x.withGPUs.set(id, false)
		x.packer.SetNode(uint32(id), nil)
	}
}

// mark makes one type's rows exact for a node.
func (x *index) mark(id events.NodeID, slot int) {
	r := &x.rooms[id]
	r.marked &^= 1 << slot
	for _, row := range x.rows[slot] {
		short := r.Free[slot] < row.below
		row.nodes.set(id, short)
		if short {
			r.marked |= 1 << slot
		}
	}
}

// rounded keeps an amount's first four bits, which bounds the number of rows.
func rounded(amount int64) int64 {
	dropped := max(bits.Len64(uint64(amount))-4, 0)
	return amount >> dropped << dropped
}

// row returns the row that rules out most nodes for an amount.
func (x *index) row(slot int, amount int64) *row {
	below := rounded(amount)
	for _, row := range x.rows[slot] {
		if row.below == below {
			row.used = x.plan
			return row
		}
	}
	added := &row{below: below, used: x.plan}
	for id := range x.rooms {
		if r := &x.rooms[id]; r.Free[slot] < below {
			added.nodes.set(events.NodeID(id), true)
			r.marked |= 1 << slot
		}
	}
	x.rows[slot] = append(x.rows[slot], added)
	return added
}

// search is a size with the rows that have proved useful for it.
type search struct {
	size  resources.Vector
	rows  []*row
	types uint32 // the types of those rows
	plan  int    // in which they were found
}

// find returns the first of some nodes, from the given one on, that has room, or zero.
func (x *index) find(s *search, nodes bitmap, from events.NodeID) events.NodeID {
	if s.plan != x.plan {
		s.rows, s.types, s.plan = s.rows[:0], 0, x.plan
	}
	skip := uint64(1)<<(from%64) - 1
	for w := int(from / 64); w < len(nodes); w, skip = w+1, 0 {
		candidates := nodes[w] & x.open.word(w) &^ skip
		if candidates == 0 {
			continue
		}
		for _, row := range s.rows {
			candidates &^= row.nodes.word(w)
		}
		for candidates != 0 {
			id := events.NodeID(w*64 + bits.TrailingZeros64(candidates))
			slot := s.size.Lacking(&x.rooms[id].Free)
			if slot < 0 {
				return id
			}
			candidates &= candidates - 1
			if s.types&(1<<slot) == 0 {
				row := x.row(slot, s.size[slot])
				s.rows, s.types = append(s.rows, row), s.types|1<<slot
				candidates &^= row.nodes.word(w)
			}
			if x.rooms[id].Free[slot] < rounded(s.size[slot]) {
				x.mark(id, slot)
			}
		}
	}
	return 0
}

// take takes up to limit containers of a size at a berth, and says how many.
func (x *index) take(b berth, size *resources.Vector, limit int) int {
	r := &x.rooms[b.node]
	if r.Devices != nil {
		r.Take(size, b.devices)
		x.refresh(b.node, false)
		return 1
	}
	count := size.Times(&r.Free, min(limit, r.Slots))
	total := *size
	total.Scale(int64(count)) // bounded by what is free
	r.Free.Sub(&total)
	if r.Slots -= count; r.Slots == 0 {
		x.open.set(b.node, false)
	}
	return count
}

// give gives back one container's room.
func (x *index) give(b berth, size *resources.Vector) {
	x.rooms[b.node].Give(size, b.devices)
	x.refresh(b.node, true)
}
