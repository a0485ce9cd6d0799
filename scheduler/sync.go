package scheduler

import (
	"maps"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// sparePools is how many pools may be cached beyond those that classes could be using.
const sparePools = 256

// catchUp rereads whatever differs between the last view and this one, and
// whatever the last plan touched.
func (s *Scheduler) catchUp(view *state.State) {
	old, charged := s.view, s.books
	s.view, s.books = view, view.Fork()
	s.index.packer.SetMix(view.Demand)
	afresh := moved(old, view) || view.Stamp.Now < old.Stamp.Now || view.Config != old.Config ||
		rewritten(old, view) || len(s.topology.pools) > sparePools+2*len(s.classes)
	if afresh {
		s.forgetWaiters()
	}
	s.catchUpNodes(old)
	if afresh {
		for id := range view.Requests.All() {
			s.refile(id)
		}
		return
	}
	s.catchUpWaiters(old, charged)
	s.catchUpRanks(charged)
}

// rewritten reports whether a ledger's id has lost its meaning, as when a view was never committed.
func rewritten(old, view *state.State) bool {
	for id := range view.Ledgers.Changed(&old.Ledgers) {
		if a, b := old.Ledgers.Get(id), view.Ledgers.Get(id); a != nil && (b == nil || a.LedgerName != b.LedgerName) {
			return true
		}
	}
	return false
}

func (s *Scheduler) forgetWaiters() {
	*s = Scheduler{
		view: s.view, books: s.books, last: s.last, index: s.index, topology: topology{pools: map[poolKey]*pool{}},
		waiters: map[events.RequestID]*waiter{}, classes: map[classKey]*class{}, lines: map[lineKey]*line{},
		apps: map[events.AppID]*app{}, accounts: map[state.LedgerID]*account{}, capped: map[string]*group{},
	}
}

func (s *Scheduler) catchUpNodes(old *state.State) {
	reread := func(id events.NodeID, loosened bool) {
		room, model := s.view.Room(id), ""
		if room.Devices != nil {
			model = s.view.Node(id).Attributes.Map()[events.GPUModel]
		}
		if s.index.update(id, &room, model) || loosened && room.Slots > 0 {
			s.gained(id, &room.Free)
		}
	}
	reservations := s.view.Reservations.Len()+old.Reservations.Len() > 0
	for id := range s.view.ChangedNodes(old) {
		reread(id, false)
	}
	for id := range s.view.ChangedLoads(old) {
		reserved := reservations && s.view.HasNode(id) && s.view.Load(id).Reserved > 0
		reread(id, reserved || s.index.reserved.has(id))
		s.index.reserved.set(id, reserved)
	}
	for _, placement := range s.last {
		for i, id := range placement.Nodes {
			if i == 0 || id != placement.Nodes[i-1] {
				reread(id, s.index.reserved.has(id))
			}
		}
	}
}

func (s *Scheduler) catchUpWaiters(old, charged *state.State) {
	view := s.view
	var stale []events.RequestID
	for id := range view.Apps.Changed(&old.Apps) {
		if a, b := old.Apps.Get(id), view.Apps.Get(id); a != nil && b != nil && (a.Avoid != b.Avoid || a.Admission != b.Admission || a.Priority != b.Priority) {
			stale = append(stale, view.RequestsOf(id)...)
		}
	}
	stale = slices.AppendSeq(stale, view.Requests.Changed(&old.Requests))
	for _, placement := range s.last {
		stale = append(stale, placement.Request)
	}
	for _, id := range stale { // all leave first, so that no line holds a rank that is out of date
		if w := s.waiters[id]; w != nil {
			s.dismiss(w)
		}
	}
	for id := range view.Apps.Changed(&charged.Apps) {
		if a := s.apps[id]; a != nil {
			s.rerankApp(a)
		}
	}
	for _, id := range stale {
		if s.waiters[id] == nil {
			s.refile(id)
		}
	}
	for s.Wake() <= view.Stamp.Now {
		s.refile(s.timers[0].waiter.id)
	}
}

func (s *Scheduler) catchUpRanks(charged *state.State) {
	resized, demoted := s.capacityChanged(), s.demoted
	s.demoted = nil
	for _, l := range demoted {
		l.demoted = false
	}
	for _, l := range demoted {
		if !l.benched && len(l.waiters) > 0 {
			s.resume(l)
		}
	}
	for id := range s.view.Ledgers.Changed(&charged.Ledgers) {
		if a := s.accounts[id]; a != nil {
			s.rerank(a)
		}
		// Any label's use counts against a queue's maximum.
		if bench := s.capped[s.view.Ledgers.Get(id).Queue]; bench != nil {
			s.clearBench(bench)
		}
	}
	if !resized {
		return
	}
	for _, a := range s.listed {
		s.rerank(a)
	}
	for _, id := range slices.Sorted(maps.Keys(s.apps)) {
		s.rerankTurns(s.apps[id])
	}
	for _, queue := range slices.Sorted(maps.Keys(s.capped)) {
		s.clearBench(s.capped[queue])
	}
}
