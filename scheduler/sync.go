package scheduler

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// sparePools is how many pools may be cached beyond those that classes could be using.
const sparePools = 256

// catchUp rereads whatever differs between the last view and this one, and
// whatever the last plan touched.
func (s *Scheduler) catchUp(view *state.State) {
	old := s.view
	s.view = view
	afresh := moved(old, view) || view.Stamp.Now < old.Stamp.Now || view.Config.LocalityDelay != old.Config.LocalityDelay ||
		len(s.topology.pools) > sparePools+2*len(s.classes)
	if afresh {
		s.forgetWaiters()
	}
	s.catchUpNodes(old)
	if afresh {
		for id := range view.Requests.All() {
			s.refile(id)
		}
	} else {
		s.catchUpRequests(old)
	}
}

func (s *Scheduler) forgetWaiters() {
	s.topology = topology{pools: map[poolKey]*pool{}}
	s.waiters, s.classes = map[events.RequestID]*waiter{}, map[classKey]*class{}
	s.awake, s.timers, s.parked = nil, nil, parking{}
}

func (s *Scheduler) catchUpNodes(old *state.State) {
	reread := func(id events.NodeID) {
		if free, slots := s.view.Room(id); s.index.update(id, &free, slots) {
			s.gained(id, &free)
		}
	}
	for id := range s.view.ChangedNodes(old) {
		reread(id)
	}
	for id := range s.view.ChangedLoads(old) {
		reread(id)
	}
	for _, place := range s.last {
		for i, id := range place.Nodes {
			if i == 0 || id != place.Nodes[i-1] {
				reread(id)
			}
		}
	}
}

func (s *Scheduler) catchUpRequests(old *state.State) {
	view := s.view
	for id := range view.Requests.Changed(&old.Requests) {
		s.refile(id)
	}
	for _, place := range s.last {
		s.refile(place.Request)
	}
	for id := range view.Apps.Changed(&old.Apps) {
		if before, after := old.Apps.Get(id), view.Apps.Get(id); before != nil && after != nil && before.Avoid != after.Avoid {
			for _, request := range view.RequestsOf(id) {
				s.refile(request)
			}
		}
	}
	for s.Wake() <= view.Stamp.Now {
		s.refile(s.timers[0].waiter.id)
	}
}
