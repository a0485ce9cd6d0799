package scheduler

import (
	"cmp"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// waiter is a request that wants containers.
type waiter struct {
	seat
	id       events.RequestID
	app      events.AppID
	priority int
	want     int
	class    *class
}

// before serves applications in order of arrival, and each one's requests by priority.
func (w *waiter) before(other *waiter) bool {
	return cmp.Or(cmp.Compare(w.app, other.app), cmp.Compare(other.priority, w.priority), cmp.Compare(w.id, other.id)) < 0
}

const notParked = -1

// class is the waiters that any node treats alike. If the first does not fit
// then none does, so a backlog of any length costs one search.
type class struct {
	seat
	search
	waiters  pile[*waiter]
	parkedAt int
}

func (c *class) before(other *class) bool { return c.waiters[0].before(other.waiters[0]) }

// refile makes the waiter of a request agree with the state.
func (s *Scheduler) refile(id events.RequestID, request *state.Request) {
	w := s.waiters[id]
	if w != nil {
		s.dismiss(w)
	}
	if request == nil || request.Want == 0 {
		return
	}
	c := s.classes[request.Shape.Size]
	if c == nil {
		c = &class{search: search{size: request.Shape.Size}, parkedAt: notParked}
		s.classes[c.size] = c
	}
	w = &waiter{id: id, app: request.App, priority: request.Shape.Priority, want: request.Want, class: c}
	s.waiters[id] = w
	c.waiters.add(w)
	switch {
	case len(c.waiters) == 1:
		s.awake.add(c)
	case c.parkedAt == notParked:
		s.awake.fix(c)
	}
}

func (s *Scheduler) dismiss(w *waiter) {
	c := w.class
	delete(s.waiters, w.id)
	if len(c.waiters) > 1 {
		c.waiters.remove(w)
		if c.parkedAt == notParked {
			s.awake.fix(c)
		}
		return
	}
	delete(s.classes, c.size)
	if c.parkedAt == notParked {
		s.awake.remove(c)
	} else {
		s.parking.remove(c)
	}
}
