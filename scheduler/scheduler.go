// Package scheduler plans placements from a view of the state, and explains
// why a request waits.
//
// A plan is a pure function of the view. A Scheduler keeps indexes from one
// plan to the next, but they change only its speed: it may be given any view,
// and gives what a new Scheduler would.
package scheduler

import (
	"container/heap"
	"slices"
	"time"

	"github.com/weft/weft/events"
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
	last []events.Placement // taken from the indexes, whether or not it was applied

	index    index
	topology topology
	waiters  map[events.RequestID]*waiter
	classes  map[classKey]*class
	awake    pile[*class]
	parked   parking // all of them, to tell at once that a gain helps none
	timers   pile[*timer]
}

// New returns a Scheduler that has seen nothing.
func New() *Scheduler {
	s := &Scheduler{view: state.New()}
	s.forgetWaiters()
	return s
}

// Plan returns the placements to make: each waiting request in turn takes the
// first nodes that it may use and that have room. The caller must not change them.
func (s *Scheduler) Plan(view *state.State) []events.Placement {
	s.index.nextPlan()
	s.catchUp(view)
	var plan []events.Placement
	for budget := maxContainers; budget > 0 && len(plan) < maxPlacements && len(s.awake) > 0; {
		c := s.awake[0]
		w := c.waiters[0]
		limit := min(w.want, budget)
		nodes := s.pick(w, limit)
		if len(nodes) > 0 {
			plan = append(plan, events.Placement{Request: w.id, Nodes: nodes})
		}
		budget, w.want = budget-len(nodes), w.want-len(nodes)
		switch {
		case w.want == 0:
			s.dismiss(w)
		case len(nodes) == limit:
		case !c.borrowing && len(c.borrowed) > 0:
			c.borrowing = true
			s.awake.fix(c)
		default:
			s.park(c)
		}
	}
	for _, c := range s.awake {
		c.borrowing = false
	}
	heap.Init(&s.awake)
	s.last = plan
	return plan
}

// Behind reports whether the last plan was cut short by its size.
func (s *Scheduler) Behind() bool { return len(s.awake) > 0 }

// Wake returns the cluster time at which a plan could differ though nothing has happened.
func (s *Scheduler) Wake() time.Duration {
	if len(s.timers) == 0 {
		return never
	}
	return s.timers[0].waiter.reach.widens
}

// pick takes up to limit containers for a waiter, from its best places first.
func (s *Scheduler) pick(w *waiter, limit int) (picked []events.NodeID) {
	usable := w.class.own
	if w.class.borrowing {
		usable = w.class.borrowed
	}
	for _, tier := range w.reach.tiers {
		picked = s.fill(picked, limit, w, s.topology.set(s.view, tier).and(usable), tier)
	}
	beyond := w.reach.beyond(w.shape.Prefer, w.spacing.Tally, w.want-len(picked))
	picked = s.fill(picked, min(limit, len(picked)+beyond), w, usable, nil)
	if w.reach.tiers != nil {
		slices.Sort(picked)
	}
	return picked
}

// fill adds containers on the first of some nodes until picked has limit.
func (s *Scheduler) fill(picked []events.NodeID, limit int, w *waiter, nodes bitmap, tier []events.Place) []events.NodeID {
	for id := events.NodeID(0); len(picked) < limit; {
		if id = s.index.find(&w.class.search, nodes, id+1); id == 0 {
			break
		}
		count := limit - len(picked)
		if w.spacing.Tally == nil {
			count = s.index.take(id, &w.shape.Size, count)
		} else {
			node := s.view.Node(id)
			allowed, _ := w.spacing.Allows(&node)
			if tier != nil {
				allowed = min(allowed, w.spacing.Room(tier, &node))
			}
			count = s.index.take(id, &w.shape.Size, min(count, allowed))
			w.spacing.Add(&node, count)
		}
		for range count {
			picked = append(picked, id)
		}
	}
	return picked
}
