package fsm

import (
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// favour is how long a request that runs keeps its place after it has had to reserve.
const favour = 30 * time.Second

func (m *Machine) reserve(e *events.Reserve) error {
	request := m.s.Requests.Get(e.Request)
	if request == nil || len(e.Nodes) > m.s.Open(request) || !slices.IsSorted(e.Nodes) {
		return events.Refuse(events.Conflict, "request %d does not want room on those %d nodes", e.Request, len(e.Nodes))
	}
	for _, node := range e.Nodes {
		if err := m.checkNotLost(node); err != nil {
			return err
		}
	}
	for _, id := range e.Victims {
		if c := m.s.Containers.Get(id); c == nil || c.Phase == events.Ended || c.Leaving() {
			return events.Refuse(events.Conflict, "container %d cannot be preempted", id)
		}
	}
	m.s.Reserve(e)
	if len(e.Nodes) > 0 && !e.Evicting && request.Live.Len > 0 {
		favoured := m.s.Requests.Edit(e.Request)
		favoured.Favoured, favoured.FavourEnds = request.Live.Len+len(e.Nodes), m.s.Stamp.Now+favour
		m.after(favour, state.Deadline{Kind: state.FavourEnds, ID: uint64(e.Request)})
	}
	for _, id := range e.Victims {
		m.preempt(id, request.App)
	}
	return nil
}

// preempt warns a container, which then has the grace period to end. For a task
// the warning is SIGTERM. A master is told, and decides how to use the time.
func (m *Machine) preempt(id events.ContainerID, by events.AppID) {
	m.s.Doom(id, by)
	request := m.s.Requests.Get(m.s.Containers.Get(id).Request)
	if request.IsStage() {
		m.stop(id, events.CausePreempted)
		return
	}
	m.s.Notify(state.Notice{App: request.App, Ask: request.Ask, Container: id, By: by})
	m.after(m.s.Config.Grace, state.Deadline{Kind: state.GraceEnds, ID: uint64(id)})
}
