package scheduler

import (
	"cmp"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// berth is where one container goes.
type berth struct {
	node    events.NodeID
	devices uint64
}

// pick takes room for up to limit containers, or for a gang all or none. The
// result is good until the next call.
func (s *Scheduler) pick(w *waiter, limit int, borrow bool) []berth {
	s.picked = s.picked[:0]
	if !borrow || w.shape.Gang {
		s.pickAmong(w, limit, w.class.own)
	}
	if borrow {
		s.pickAmong(w, limit, w.class.borrowed)
	}
	if w.shape.Gang && len(s.picked) < limit {
		s.unpick(w)
	}
	return s.picked
}

func (s *Scheduler) unpick(w *waiter) {
	for _, b := range s.picked {
		if s.index.give(b, &w.shape.Size); w.spacing.Tally != nil {
			w.spacing.Add(new(s.view.Node(b.node)), -1)
		}
	}
	s.picked = s.picked[:0]
}

// pickAmong tries a waiter's best places first.
func (s *Scheduler) pickAmong(w *waiter, limit int, usable bitmap) {
	for _, tier := range w.reach.tiers {
		s.fill(w, limit, s.topology.set(s.view, tier).and(usable), tier)
	}
	beyond := w.reach.beyond(w.shape.Prefer, w.spacing.Tally, w.count-len(s.picked))
	s.fill(w, min(limit, len(s.picked)+beyond), usable, nil)
}

// fill picks among some nodes until there are limit. Nodes without GPUs go
// first, in order. On the others every choice can strand a GPU, so the packer makes it.
func (s *Scheduler) fill(w *waiter, limit int, nodes bitmap, tier []events.Place) {
	size := &w.shape.Size
	for id := events.NodeID(0); len(s.picked) < limit && size[resources.GPU] == 0; {
		if id = s.index.find(&w.class.search, nodes, id+1); id == 0 {
			break
		}
		s.take(w, berth{node: id}, min(limit-len(s.picked), s.allowed(w, id, tier)))
	}
	if len(s.index.withGPUs) == 0 || len(s.picked) == limit {
		return
	}
	s.among = append(s.among[:0], nodes...).and(s.index.withGPUs)
	for len(s.picked) < limit {
		id, devices := s.index.packer.Best(size, s.among)
		if id == 0 {
			return
		}
		if b := (berth{events.NodeID(id), devices}); s.allowed(w, b.node, tier) > 0 {
			s.take(w, b, 1)
		} else {
			s.among.set(b.node, false)
		}
	}
}

// allowed returns how many containers reservations and spacing let a waiter put on a node.
func (s *Scheduler) allowed(w *waiter, id events.NodeID, tier []events.Place) int {
	allowed := state.Unbounded
	if s.index.reserved.has(id) {
		spare := s.view.Spare(id, s.index.rooms[id].Free, w.id)
		allowed = w.shape.Size.Times(&spare, allowed)
	}
	if w.spacing.Tally != nil {
		node := s.view.Node(id)
		spaced, _ := w.spacing.Allows(&node)
		if allowed = min(allowed, spaced); tier != nil {
			allowed = min(allowed, w.spacing.Room(tier, &node))
		}
	}
	return allowed
}

func (s *Scheduler) take(w *waiter, b berth, limit int) {
	count := s.index.take(b, &w.shape.Size, limit)
	if w.spacing.Tally != nil {
		w.spacing.Add(new(s.view.Node(b.node)), count)
	}
	for range count {
		s.picked = append(s.picked, b)
	}
}

func sortPlacement(p *events.Placement) {
	if p.Devices == nil {
		slices.Sort(p.Nodes)
		return
	}
	berths := make([]berth, len(p.Nodes))
	for i := range berths {
		berths[i] = berth{p.Nodes[i], p.Devices[i]}
	}
	slices.SortStableFunc(berths, func(a, b berth) int { return cmp.Compare(a.node, b.node) })
	for i, b := range berths {
		p.Nodes[i], p.Devices[i] = b.node, b.devices
	}
}
