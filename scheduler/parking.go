package scheduler

import (
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

const maxUseless = 32

// parking holds classes that fit nowhere, until one of some set of nodes gains
// enough room. However many wait, a gain that helps none of them costs a few
// comparisons.
type parking struct {
	spots   []*spot
	cursor  int
	least   resources.Vector   // no class here needs less of any type
	needed  uint32             // the types that some class here has needed
	useless []resources.Vector // amounts of room that no class here fits in
}

// spot is a class's place in one parking. A class has one for each of its places.
type spot struct {
	class   *class
	parking *parking
	at      int
}

func (p *parking) add(c *class) {
	if last := len(p.spots) - 1; last >= 0 && p.spots[last].class == c { // a rack may be in two tiers
		return
	}
	for slot, need := range c.size {
		if len(p.spots) == 0 || need < p.least[slot] {
			p.least[slot] = need
		}
		if need > 0 {
			p.needed |= 1 << slot
		}
	}
	added := &spot{c, p, len(p.spots)}
	p.spots, c.spots = append(p.spots, added), append(c.spots, added)
	for i := len(p.useless) - 1; i >= 0; i-- {
		if c.size.Fits(&p.useless[i]) {
			p.useless = slices.Delete(p.useless, i, i+1)
		}
	}
}

func (p *parking) remove(s *spot) {
	last := len(p.spots) - 1
	p.spots[s.at] = p.spots[last]
	p.spots[s.at].at = s.at
	p.spots[last] = nil
	p.spots = p.spots[:last]
}

// fitting returns a class that fits in free, or nil.
func (p *parking) fitting(free *resources.Vector) *class {
	if len(p.spots) == 0 || !p.least.Fits(free) {
		return nil
	}
	for i := range p.useless {
		if free.Fits(&p.useless[i]) {
			if i > 0 { // those that often settle it drift to the front
				p.useless[i-1], p.useless[i] = p.useless[i], p.useless[i-1]
			}
			return nil
		}
	}
	for range p.spots { // from where the last search ended, so that waking many takes one lap
		if p.cursor %= len(p.spots); p.spots[p.cursor].class.size.Fits(free) {
			return p.spots[p.cursor].class
		}
		p.cursor++
	}
	p.useless = append(p.useless[:min(len(p.useless), maxUseless-1)], p.widened(*free))
	return nil
}

// widened raises useless room, type by type, as far as it stays useless. A few
// such bounds then cover whatever the nodes gain.
func (p *parking) widened(room resources.Vector) resources.Vector {
	for slot := range room {
		room[slot] = resources.Unlimited
		if p.needed&(1<<slot) == 0 {
			continue
		}
		for _, s := range p.spots {
			if s.class.size.Fits(&room) {
				room[slot] = s.class.size[slot] - 1
			}
		}
	}
	return room
}

// park sets a waiter's class aside where the nodes that could help it will find it.
func (s *Scheduler) park(w *waiter, left int) {
	c := w.class
	c.parked = true
	s.awake--
	places := w.shape.Require
	if w.reach.beyond(w.shape.Prefer, w.spacing.Tally, left) == 0 && !w.shape.Gang {
		places = slices.Concat(w.reach.tiers...)
	}
	switch {
	case c.own.empty() && c.borrowed.empty():
		return
	case len(places) == 0:
		c.pool.parking.add(c)
	default:
		for _, place := range places {
			s.topology.at(s.view, place.Name).parking.add(c)
		}
	}
	s.parked.add(c)
}

func (s *Scheduler) unpark(c *class) {
	for _, spot := range c.spots {
		spot.parking.remove(spot)
	}
	if c.parked {
		s.awake++
	}
	c.spots, c.parked = nil, false
	s.clearBench(&c.bench)
}

// gained wakes the classes that might now fit on a node.
func (s *Scheduler) gained(id events.NodeID, free *resources.Vector) {
	if s.parked.fitting(free) == nil {
		return
	}
	wake := func(p *parking) {
		for c := p.fitting(free); c != nil; c = p.fitting(free) {
			s.unpark(c)
		}
	}
	for _, p := range s.topology.listed {
		if p.own.has(id) || p.borrowed.has(id) {
			wake(&p.parking)
		}
	}
	if s.topology.placesOf != nil {
		for _, p := range s.topology.placesOf[id] {
			if p != nil {
				wake(&p.parking)
			}
		}
	}
}
