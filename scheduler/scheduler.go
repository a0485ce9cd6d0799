// Package scheduler decides, from a view of the state, who gets containers and
// where (Plan), for whom room is kept or made (Review), and why a request waits
// (Explain).
//
// Each is a pure function of the view. A Scheduler keeps indexes from one plan
// to the next, but they change only its speed: it may be given any view, and
// gives what a new Scheduler would.
package scheduler

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/packing"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// These keep a plan within MaxPlanBytes. What does not fit comes in the next.
const (
	maxContainers = 20_000
	maxPlacements = 2_000
	gpuCost       = 3 // a container with devices takes the bytes of this many without

	// MaxPlanBytes is the most that a plan's events take in an entry.
	MaxPlanBytes = 5*maxContainers + 64*maxPlacements
)

// turnFraction is the most that one turn adds to what an application holds.
// Large applications so take fewer turns, at a bounded cost in fairness.
const turnFraction = 128

// Scheduler plans placements. It is not safe for concurrent use.
type Scheduler struct {
	view   *state.State
	books  *state.State       // a fork, in which the plan so far is charged
	last   []events.Placement // taken from the indexes, whether or not it was applied
	behind bool

	index    index
	picked   []berth
	among    bitmap
	topology topology

	waiters map[events.RequestID]*waiter
	classes map[classKey]*class
	awake   int     // classes that are not parked
	parked  parking // all the others, to tell at once that a gain helps none
	timers  pile[*timer]

	turns         group
	accounts      map[state.LedgerID]*account
	listed, roots []*account
	apps          map[events.AppID]*app
	lines         map[lineKey]*line
	demoted       []*line
	capped        map[string]*group // lines at a limit, by its queue
}

// New returns a Scheduler that has seen nothing.
func New() *Scheduler {
	s := &Scheduler{view: state.New(), index: index{packer: new(packing.Packer)}}
	s.forgetWaiters()
	return s
}

// Plan returns the placements to make. The request whose turn it is takes room
// on the nodes that it may use, until none can. The caller must not change them.
func (s *Scheduler) Plan(view *state.State) []events.Placement {
	s.index.nextPlan()
	s.catchUp(view)
	s.last, s.behind = nil, false
	for budget := maxContainers; s.awake > 0 && len(s.turns.children) > 0; {
		l := s.turns.first()
		w := l.waiters[0]
		count := s.allowance(l, w)
		if count == 0 {
			continue
		}
		cost := 1
		if w.shape.Size[resources.GPU] > 0 {
			cost = gpuCost
		}
		if !w.shape.Gang {
			count = min(count, budget/cost)
		}
		picked := s.pick(w, count, l.lane == borrowing)
		if len(picked) > 0 && (budget < cost*len(picked) || w.planned == 0 && len(s.last) == maxPlacements) {
			s.unpick(w)
			s.behind = true
			break
		}
		if budget -= cost * len(picked); len(picked) < count {
			s.outOfRoom(l, w, len(picked))
		}
		s.record(w, picked)
		if budget < gpuCost {
			s.behind = true
			break
		}
	}
	for i := range s.last {
		sortPlacement(&s.last[i])
	}
	return s.last
}

// allowance returns how many containers a line's first waiter may take in this
// turn. If none, it has moved the line aside.
func (s *Scheduler) allowance(l *line, w *waiter) int {
	c, count, least := w.class, w.count, 1
	if w.shape.Gang {
		least = w.count
	} else if !l.unrivalled() {
		count = min(count, max(s.books.Apps.Get(w.app.id).Tasks.Live/turnFraction, 1))
	}
	switch {
	case c.parked:
		l.bench(&c.bench)
		return 0
	case c.ownFull == s.index.plan && l.lane != borrowing:
		s.demote(l, borrowing)
		return 0
	case l.lane == withinGuarantee:
		if count = min(count, guaranteed(s.books, w.account.promised, &w.shape.Size)); count < least {
			if c.key.owed {
				s.demote(l, withinReservation)
			} else {
				s.demote(l, ordinary)
			}
			return 0
		}
	case l.lane == withinReservation:
		if count = min(count, w.request.Owed()-(s.view.Open(w.request)-w.count)); count < least {
			s.demote(l, ordinary)
			return 0
		}
	}
	if w.account.queue.Bounded || w.shape.Master {
		allowed, limit := s.books.Headroom(w.request)
		if count = min(count, allowed); count < least {
			if s.capped[limit.Queue] == nil {
				s.capped[limit.Queue] = new(group)
			}
			l.bench(s.capped[limit.Queue])
			return 0
		}
	}
	return count
}

func (s *Scheduler) outOfRoom(l *line, w *waiter, picked int) {
	if l.lane != borrowing && len(w.class.borrowed) > 0 {
		w.class.ownFull = s.index.plan
	} else {
		s.park(w, w.count-picked)
	}
}

// record adds containers to the plan, and charges them so that the next turn follows.
func (s *Scheduler) record(w *waiter, picked []berth) {
	if len(picked) == 0 {
		return
	}
	if w.planned == 0 {
		s.last = append(s.last, events.Placement{Request: w.id})
		w.planned = len(s.last)
	}
	placement := &s.last[w.planned-1]
	for _, taken := range picked {
		if placement.Nodes = append(placement.Nodes, taken.node); taken.devices != 0 {
			placement.Devices = append(placement.Devices, taken.devices)
		}
	}
	// Using a reservation frees the rest of its nodes, which only the next view shows.
	s.behind = s.behind || w.request.Reserved > 0
	s.books.Charge(w.request, len(picked))
	if w.count -= len(picked); w.count == 0 {
		s.dismiss(w)
	}
	for a := w.account; a != nil; a = a.parent {
		s.rerank(a)
	}
	s.rerankApp(w.app)
}

// Behind reports whether another plan could place more once the last is applied.
func (s *Scheduler) Behind() bool { return s.behind }

// Waiting reports whether any request is left waiting after the last plan.
func (s *Scheduler) Waiting() bool { return len(s.waiters) > 0 }

// Wake returns the cluster time at which a plan could differ though nothing has happened.
func (s *Scheduler) Wake() time.Duration {
	if len(s.timers) == 0 {
		return state.Never
	}
	return s.timers[0].waiter.reach.widens
}
