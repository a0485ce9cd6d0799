package scheduler

import (
	"slices"

	"github.com/weft/weft/events"
)

// line is the waiters of one class and account that take their turns in a fixed
// order, so that when the first cannot be placed, all step aside at once.
//
// An application's rank changes as it gets containers. So in a fair queue, one
// that holds any has lines of its own, and those that hold none share a line.
type line struct {
	group
	key     lineKey
	waiters pile[*waiter]
	lane    lane
	demoted bool
	benched bool // it is out of the tree until its class wakes or its queue has room
}

type lineKey struct {
	class   *class
	account *account
	app     *app // nil for a shared line
}

// app is an application that has waiters.
type app struct {
	id      events.AppID
	waiters pile[*membership]
	holds   bool
	turns   []*appTurn
}

// appTurn is an application's group under one account.
type appTurn struct {
	account *account
	groups  [lanes]group
}

// membership is a waiter's place among its application's.
type membership struct {
	seat
	waiter *waiter
}

func (*membership) before(*membership) bool { return false }

func (s *Scheduler) lineUp(w *waiter) {
	key := lineKey{class: w.class, account: w.account}
	w.rank = appRank(w.app.id, s.books.Apps.Get(w.app.id), w.account.capacity, true)
	w.rank[3], w.rank[4] = -int64(w.shape.Priority), int64(w.id)
	if w.app.holds && !w.account.queue.FIFO {
		key.app = w.app
	}
	l := s.lines[key]
	if l == nil {
		l = &line{key: key}
		l.line, l.rank, s.lines[key] = l, w.rank, l
		s.resume(l)
	}
	l.waiters.add(w)
	l.setRank(l.waiters[0].rank)
	w.line = l
}

func (s *Scheduler) leaveLine(w *waiter) {
	l := w.line
	if l.waiters.remove(w); len(l.waiters) > 0 {
		l.setRank(l.waiters[0].rank)
		return
	}
	l.leave()
	delete(s.lines, l.key)
}

// resume puts a line in the first lane that it may use.
func (s *Scheduler) resume(l *line) {
	switch {
	case len(l.key.account.promised) > 0:
		l.lane = withinGuarantee
	case l.key.class.key.owed:
		l.lane = withinReservation
	default:
		l.lane = ordinary
	}
	s.enter(l)
}

// demote moves a line to a later lane for the rest of this plan.
func (s *Scheduler) demote(l *line, to lane) {
	l.lane = to
	s.revisit(l)
	s.enter(l)
}

// revisit has the next plan begin by resuming a line.
func (s *Scheduler) revisit(l *line) {
	if !l.demoted {
		l.demoted, s.demoted = true, append(s.demoted, l)
	}
}

func (s *Scheduler) enter(l *line) {
	groups := &l.key.account.groups
	if l.key.account.queue.FIFO {
		groups = &l.key.account.parent.groups
	} else if l.key.app != nil {
		groups = &s.turnOf(l.key.app, l.key.account).groups
	}
	parent := &groups[l.lane]
	if l.leave(); l.lane == withinReservation {
		parent = s.bySize(l)
	}
	l.benched = false
	l.moveTo(parent)
}

// bySize gives a line that is owed containers a group of its own, just under
// its label. The largest goes first, since any room will do for the others.
func (s *Scheduler) bySize(l *line) *group {
	root, class := l.key.account, l.key.class.key
	for root.parent != nil {
		root = root.parent
	}
	s.revisit(l) // so that its rank follows the capacity
	return &group{parent: &root.groups[withinReservation], rank: rank{-class.size.Share(root.capacity), int64(class.alone)}}
}

func (l *line) bench(on *group) {
	l.benched = true
	l.moveTo(on)
}

func (s *Scheduler) clearBench(bench *group) {
	for len(bench.children) > 0 {
		s.resume(bench.children[len(bench.children)-1].line)
	}
}

func (s *Scheduler) turnOf(a *app, under *account) *appTurn {
	if i := slices.IndexFunc(a.turns, func(t *appTurn) bool { return t.account == under }); i >= 0 {
		return a.turns[i]
	}
	turn := &appTurn{account: under}
	for l := range turn.groups {
		turn.groups[l].parent = &under.groups[l]
	}
	a.turns = append(a.turns, turn)
	s.rerankTurns(a)
	return turn
}

func (s *Scheduler) rerankTurns(a *app) {
	for _, turn := range a.turns {
		r := appRank(a.id, s.books.Apps.Get(a.id), turn.account.capacity, false)
		for l := range turn.groups {
			turn.groups[l].setRank(r)
		}
	}
}

// rerankApp follows a change in what an application holds.
func (s *Scheduler) rerankApp(a *app) {
	s.rerankTurns(a)
	if holds := s.books.Apps.Get(a.id).Tasks.Live > 0; holds != a.holds {
		a.holds = holds
		for _, member := range a.waiters {
			s.leaveLine(member.waiter)
			s.lineUp(member.waiter)
		}
	}
}

// unrivalled reports whether a line's first waiter would get every next turn.
func (l *line) unrivalled() bool {
	g := &l.group
	switch {
	case l.key.app != nil, l.key.account.queue.FIFO:
		g = g.parent // the order under it does not depend on who holds what
	case len(l.waiters) > 1:
		return false
	}
	for ; g.parent.parent != nil; g = g.parent {
		if len(g.parent.children) > 1 {
			return false
		}
	}
	return true
}
