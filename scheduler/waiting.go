package scheduler

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// waiter is a request that wants containers.
type waiter struct {
	seat
	id      events.RequestID
	app     events.AppID
	shape   *state.Shape
	want    int
	avoided *state.Avoided
	spacing state.Spacing
	reach   reach
	class   *class
	timer   timer
}

func newWaiter(view *state.State, id events.RequestID) *waiter {
	request := view.Requests.Get(id)
	return &waiter{
		id: id, app: request.App, shape: request.Shape, want: request.Want,
		avoided: view.Apps.Get(request.App).Avoid, spacing: view.Spacing(request), reach: reachOf(view, request),
	}
}

// before serves applications in order of arrival, and each one's requests by priority.
func (w *waiter) before(other *waiter) bool {
	return cmp.Or(cmp.Compare(w.app, other.app), cmp.Compare(other.shape.Priority, w.shape.Priority), cmp.Compare(w.id, other.id)) < 0
}

// timer is a waiter's place among those whose reach will widen.
type timer struct {
	seat
	waiter *waiter
}

func (t *timer) before(other *timer) bool { return t.waiter.reach.widens < other.waiter.reach.widens }

// class is the waiters that any node treats alike. If the first does not fit
// then none does, so a backlog of any length costs one search.
type class struct {
	seat
	search
	key           classKey
	pool          *pool
	own, borrowed bitmap
	waiters       pile[*waiter]

	borrowing bool // its own partition is full, in this plan
	parked    bool
	spots     []*spot
}

type classKey struct {
	size    resources.Vector
	pool    *pool
	places  string
	avoided *state.Avoided
	alone   events.RequestID // set if what fits depends on the request's own containers or age
}

// before puts borrowers last, so that a shared label serves its own requests first.
func (c *class) before(other *class) bool {
	if c.borrowing != other.borrowing {
		return other.borrowing
	}
	return c.waiters[0].before(other.waiters[0])
}

func (s *Scheduler) classOf(w *waiter) *class {
	key := classKey{size: w.shape.Size, pool: s.topology.pool(s.view, w.shape), avoided: w.avoided}
	if w.spacing.Tally != nil || !w.reach.anywhere {
		key.alone = w.id
	} else if len(w.shape.Require)+len(w.shape.Avoid) > 0 {
		key.places = fmt.Sprint(len(w.shape.Avoid), " ", strings.Join(w.shape.Avoid, " "))
		for _, place := range w.shape.Require {
			key.places += " " + place.Name
		}
	}
	c := s.classes[key]
	if c == nil {
		c = &class{search: search{size: key.size}, key: key, pool: key.pool}
		c.own, c.borrowed = s.topology.narrow(s.view, c.pool.own, w), s.topology.narrow(s.view, c.pool.borrowed, w)
		s.classes[key] = c
	}
	return c
}

// refile makes the waiter of a request agree with the view.
func (s *Scheduler) refile(id events.RequestID) {
	if w := s.waiters[id]; w != nil {
		s.dismiss(w)
	}
	if request := s.view.Requests.Get(id); request == nil || request.Want == 0 {
		return
	}
	w := newWaiter(s.view, id)
	s.waiters[id], w.class = w, s.classOf(w)
	if w.reach.widens != never {
		w.timer.waiter = w
		s.timers.add(&w.timer)
	}
	c := w.class
	c.waiters.add(w)
	switch {
	case len(c.waiters) == 1:
		s.awake.add(c)
	case !c.parked:
		s.awake.fix(c)
	}
}

func (s *Scheduler) dismiss(w *waiter) {
	delete(s.waiters, w.id)
	if w.timer.waiter != nil {
		s.timers.remove(&w.timer)
	}
	c := w.class
	if len(c.waiters) > 1 {
		if c.waiters.remove(w); !c.parked {
			s.awake.fix(c)
		}
		return
	}
	delete(s.classes, c.key)
	if c.parked {
		s.unpark(c)
	} else {
		s.awake.remove(c)
	}
}
