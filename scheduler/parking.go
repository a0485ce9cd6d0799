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
	useless []resources.Vector // amounts of room that no class here fits in
}

// spot is a class's place in one parking. A class has one for each of its places.
type spot struct {
	class   *class
	parking *parking
	place   string // the key of that parking, if it is a place's
	at      int
}

func (p *parking) add(c *class, place string) {
	added := &spot{c, p, place, len(p.spots)}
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

// release passes the classes that fit in free to wake, which must remove them.
func (p *parking) release(free *resources.Vector, wake func(*class)) {
	for i := range p.useless {
		if free.Fits(&p.useless[i]) {
			return
		}
	}
	for i := len(p.spots) - 1; i >= 0; i-- {
		if c := p.spots[i].class; c.size.Fits(free) {
			wake(c)
		}
	}
	p.useless = slices.DeleteFunc(p.useless, func(v resources.Vector) bool { return v.Fits(free) })
	if len(p.useless) == maxUseless {
		p.useless = slices.Delete(p.useless, 0, 1)
	}
	p.useless = append(p.useless, *free)
}

// park sets a class aside where the nodes that could help it will find it.
func (s *Scheduler) park(c *class) {
	s.awake.remove(c)
	c.parked, c.borrowing = true, false
	w := c.waiters[0]
	places := w.shape.Require
	if w.reach.beyond(w.shape.Prefer, w.spacing.Tally, w.want) == 0 {
		places = slices.Concat(w.reach.tiers...)
	}
	switch {
	case c.own.empty() && c.borrowed.empty():
	case len(places) == 0:
		c.pool.parking.add(c, "")
	default:
		for _, place := range places {
			p := s.byPlace[place.Name]
			if p == nil {
				p = new(parking)
				s.byPlace[place.Name] = p
			}
			if len(p.spots) == 0 || p.spots[len(p.spots)-1].class != c { // a rack may be in two tiers
				p.add(c, place.Name)
			}
		}
	}
}

func (s *Scheduler) unpark(c *class) {
	for _, spot := range c.spots {
		if spot.parking.remove(spot); len(spot.parking.spots) == 0 {
			delete(s.byPlace, spot.place)
		}
	}
	c.spots, c.parked = nil, false
}

func (s *Scheduler) wake(c *class) {
	s.unpark(c)
	s.awake.add(c)
}

// gained wakes the classes that might now fit on a node.
func (s *Scheduler) gained(id events.NodeID, free *resources.Vector) {
	for _, p := range s.topology.listed {
		if len(p.parking.spots) > 0 && (p.own.has(id) || p.borrowed.has(id)) {
			p.parking.release(free, s.wake)
		}
	}
	if len(s.byPlace) == 0 {
		return
	}
	node := s.view.Node(id)
	for _, name := range node.Places() {
		if p := s.byPlace[name]; p != nil {
			p.release(free, s.wake)
		}
	}
}
