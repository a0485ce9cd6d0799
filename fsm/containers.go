package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) place(p *events.Placement) error {
	first, err := m.s.Grant(p)
	if err != nil {
		return events.Refuse(events.Conflict, "request %d: %v", p.Request, err)
	}
	request := m.s.Requests.Get(p.Request)
	if request.TimeUp == 0 {
		m.enforceTimeLimit(p.Request)
	}
	if app := m.s.EditApp(request.App); app.State == events.AppPending {
		app.State, app.Started = events.AppRunning, m.s.Stamp.Wall
	}
	if request.IsStage() {
		m.launchTasks(p.Request, first, len(p.Nodes))
	} else {
		m.announceGrants(p, first)
	}
	return nil
}

// launch has a container's node start it.
func (m *Machine) launch(c *state.Container) {
	c.Launched = true
	m.s.Reassign(c.Node)
}

// stop ends a container. One that may have a process keeps its resources until
// its node says that the process is gone.
func (m *Machine) stop(id events.ContainerID, cause events.Cause) {
	switch c := m.s.Containers.Get(id); {
	case c == nil || c.Cause != events.NoCause:
	case c.Launched:
		m.s.Containers.Edit(id).Cause = cause
		m.s.Reassign(c.Node)
		m.s.Mix(uint64(id), uint64(cause))
	default:
		m.end(events.Exit{Container: id, Cause: cause, Code: events.NoExitCode})
	}
}

// end frees a live container and tells whoever drives its application.
func (m *Machine) end(exit events.Exit) {
	if c := m.s.Containers.Get(exit.Container); c.Stopping() {
		exit.Cause = c.Cause
	}
	c := m.s.End(exit.Container, exit.Cause, exit.Code)
	m.finishDrain(c.Node)
	request := m.s.Requests.Get(c.Request)
	if request.TimeUp != 0 && request.Live.Len == 0 {
		m.enforceTimeLimit(c.Request) // to drop its deadline
	}
	switch app := m.s.Apps.Get(request.App); {
	case app.State.Final():
		if request.IsStage() {
			m.s.Reruns.Put(state.Rerun{Request: c.Request, At: state.Never, Index: int(c.Index)})
		}
		m.retireIfDone(request.App)
	case request.IsStage():
		m.taskEnded(c, exit)
	case request.Attempt == app.Attempt:
		m.s.Notify(state.Notice{App: request.App, Ask: request.Ask, Container: exit.Container, Cause: c.Cause, ExitCode: c.ExitCode, By: c.PreemptedBy})
	}
}
