// Package scheduler plans placements from a view of the state.
//
// A plan is a pure function of the view. A Scheduler keeps indexes from one
// plan to the next, but they change only its speed: it may be given any view,
// and gives what a new Scheduler would.
package scheduler

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// These keep a plan within MaxPlanBytes. What does not fit comes in the next.
const (
	maxContainers = 20_000
	maxPlacements = 2_000

	// MaxPlanBytes is the most that a plan's events take in an entry.
	MaxPlanBytes = 5*maxContainers + 64*maxPlacements
)

// Scheduler plans placements. It is not safe for concurrent use.
type Scheduler struct {
	view *state.State
	last []events.Place // taken from the indexes, whether or not it was applied

	index   index
	waiters map[events.RequestID]*waiter
	classes map[resources.Vector]*class
	awake   pile[*class]
	parking parking
}

// New returns a Scheduler that has seen nothing.
func New() *Scheduler {
	return &Scheduler{view: state.New(), waiters: map[events.RequestID]*waiter{}, classes: map[resources.Vector]*class{}}
}

// Plan returns the placements to make: each waiting request in turn takes the
// first nodes that have room. The caller must not change them.
func (s *Scheduler) Plan(view *state.State) []events.Place {
	s.catchUp(view)
	var plan []events.Place
	for budget := maxContainers; budget > 0 && len(plan) < maxPlacements && len(s.awake) > 0; {
		c := s.awake[0]
		w := c.waiters[0]
		limit := min(w.want, budget)
		nodes := s.pick(c, limit)
		if len(nodes) > 0 {
			plan = append(plan, events.Place{Request: w.id, Nodes: nodes})
			budget -= len(nodes)
		}
		if len(nodes) == w.want {
			s.dismiss(w)
		} else if len(nodes) < limit {
			s.awake.remove(c)
			s.parking.add(c)
		}
	}
	s.last = plan
	return plan
}

// Behind reports whether the last plan was cut short by its size.
func (s *Scheduler) Behind() bool { return len(s.awake) > 0 }

func (s *Scheduler) pick(c *class, limit int) (nodes []events.NodeID) {
	for id := events.NodeID(0); len(nodes) < limit; {
		if id = s.index.find(&c.search, id+1); id == 0 {
			break
		}
		for range s.index.take(id, &c.size, limit-len(nodes)) {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// catchUp rereads whatever differs between the last view and this one, and
// whatever the last plan touched.
func (s *Scheduler) catchUp(view *state.State) {
	old := s.view
	s.view = view
	for id := range view.ChangedNodes(old) {
		s.reread(id)
	}
	for id := range view.ChangedLoads(old) {
		s.reread(id)
	}
	for id := range view.Requests.Changed(&old.Requests) {
		s.refile(id, view.Requests.Get(id))
	}
	for _, place := range s.last {
		for i, id := range place.Nodes {
			if i == 0 || id != place.Nodes[i-1] {
				s.reread(id)
			}
		}
		s.refile(place.Request, view.Requests.Get(place.Request))
	}
}

func (s *Scheduler) reread(id events.NodeID) {
	free, slots := s.view.Room(id)
	if s.index.update(id, &free, slots) {
		s.parking.release(&free, s.awake.add)
	}
}
