package scheduler

import (
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// lane is a pass over the waiting requests. Each is finished before the next.
type lane int

const (
	withinGuarantee lane = iota
	withinReservation
	ordinary
	borrowing // from shared labels, which so serve their own requests first
	lanes
)

// group is a node of the tree that says whose turn it is: a label, queue, user
// or application, or at the bottom a line. A group is in its parent's pile only
// while it has lines under it.
type group struct {
	seat
	rank     rank
	parent   *group
	joined   bool
	children pile[*group]
	line     *line
}

func (g *group) before(other *group) bool { return g.rank.compare(&other.rank) < 0 }

func (g *group) join() {
	for ; g.parent != nil && !g.joined; g = g.parent {
		g.parent.children.add(g)
		g.joined = true
	}
}

func (g *group) leave() {
	for ; g.joined && len(g.children) == 0; g = g.parent {
		g.parent.children.remove(g)
		g.joined = false
	}
}

func (g *group) moveTo(parent *group) {
	g.leave()
	g.parent = parent
	g.join()
}

func (g *group) setRank(r rank) {
	if g.rank != r {
		if g.rank = r; g.joined {
			g.parent.children.fix(g)
		}
	}
}

// first returns the line whose turn it is.
func (g *group) first() *line {
	for g.line == nil {
		g = g.children[0]
	}
	return g.line
}

// account is the scheduler's side of a ledger.
type account struct {
	id       state.LedgerID
	parent   *account
	queue    *state.Queue
	weight   int64
	capacity *resources.Vector // of its label
	promised []state.LedgerID  // those of it and above it that have a guarantee
	groups   [lanes]group
}

func (s *Scheduler) account(id state.LedgerID) *account {
	if a := s.accounts[id]; a != nil {
		return a
	}
	ledger := s.books.Ledgers.Get(id)
	a := &account{id: id, queue: s.books.Config.Queue(ledger.Queue), weight: weightOf(s.books, ledger)}
	if ledger.Parent == 0 {
		a.capacity = new(s.books.Reach(ledger.Label))
		s.roots = append(s.roots, a)
	} else {
		a.parent = s.account(ledger.Parent)
		a.capacity, a.promised = a.parent.capacity, a.parent.promised
	}
	if *guaranteeOf(s.books, ledger) != (resources.Vector{}) {
		a.promised = append([]state.LedgerID{id}, a.promised...)
	}
	for l := range lanes {
		if a.parent == nil {
			a.groups[l].parent, a.groups[l].rank = &s.turns, rank{int64(l), int64(id)}
		} else {
			a.groups[l].parent = &a.parent.groups[l]
		}
	}
	s.accounts[id], s.listed = a, append(s.listed, a)
	s.rerank(a)
	return a
}

func (s *Scheduler) rerank(a *account) {
	if a.parent == nil {
		return
	}
	r := ledgerRank(a.id, s.books.Ledgers.Get(a.id), a.capacity, a.weight)
	for l := range a.groups {
		a.groups[l].setRank(r)
	}
}

// capacityChanged brings each label's capacity up to date, and reports whether any differed.
func (s *Scheduler) capacityChanged() (changed bool) {
	for _, root := range s.roots {
		now := s.books.Reach(s.books.Ledgers.Get(root.id).Label)
		changed, *root.capacity = changed || now != *root.capacity, now
	}
	return changed
}
