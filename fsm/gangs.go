package fsm

import (
	"fmt"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Each generation of each gang gets the next of these ports for its rendezvous.
// They lie below the range that Linux hands out.
const firstGangPort, gangPorts = 20_000, 12_000

// gather has a whole gang wait for containers.
func (m *Machine) gather(id events.RequestID) {
	request, stage := m.s.Requests.Edit(id), m.s.Stage(id)
	request.NextIndex = 0
	m.s.SetWant(id, stage.Count)
	if stage.StartWithin > 0 {
		request.Gang.Due = m.s.Stamp.Now + stage.StartWithin
		m.after(stage.StartWithin, state.Deadline{Kind: state.GangMustRun, ID: uint64(id)})
	}
}

// convene fixes where the members that have just been placed will meet.
func (m *Machine) convene(request *state.Request, head events.NodeID) {
	m.s.LastGang++
	request.Gang.Head, request.Gang.Port = head, firstGangPort+int(m.s.LastGang%gangPorts)
}

// memberEnded counts a success. Anything else ends the whole generation.
func (m *Machine) memberEnded(c *state.Container, exit events.Exit) {
	request := m.s.Requests.Edit(c.Request)
	switch {
	case request.Gang.Ending != state.GangIntact:
	case succeeded(exit):
		request.Succeeded++
		m.s.EditApp(request.App).Tasks.Succeeded++
	case exit.Cause.Blameless():
		m.disband(c.Request, state.GangRestarts)
	case request.Gang.Failures < m.s.Stage(c.Request).Retries:
		m.disband(c.Request, state.GangRetries)
	default:
		m.blame(request.App, max(exit.Code, 1), m.describeFailure(c, exit))
		m.disband(c.Request, state.GangFails)
	}
	m.regroup(c.Request)
}

// disband stops the members that are left. Those that had succeeded no longer count.
func (m *Machine) disband(id events.RequestID, ending state.GangEnding) {
	request := m.s.Requests.Edit(id)
	m.s.EditApp(request.App).Tasks.Succeeded -= request.Succeeded
	request.Succeeded, request.Gang.Ending, request.Gang.Due = 0, ending, 0
	m.withdraw(id, events.CauseGangEnded)
}

// regroup goes on once all of a disbanded gang's members are gone, so that two
// generations never overlap.
func (m *Machine) regroup(id events.RequestID) {
	request, count := m.s.Requests.Edit(id), m.s.Stage(id).Count
	ending := request.Gang.Ending
	if ending == state.GangIntact || request.Live.Len > 0 {
		return
	}
	if request.Gang.Ending = state.GangIntact; ending == state.GangFails {
		request.Failed = count
		m.s.EditApp(request.App).Tasks.Failed += count
		return
	}
	m.retry(state.Rerun{Request: id, Failures: request.Gang.Failures}, count, ending == state.GangRetries)
}

func (m *Machine) checkGangStarted(id events.RequestID, due time.Duration) {
	request := m.s.Requests.Get(id)
	if request == nil || request.Gang.Due != due || m.s.Apps.Get(request.App).State.Final() {
		return
	}
	late := request.Want > 0
	for _, c := range m.s.Walk(request.Live, state.ByRequest) {
		late = late || c.Phase == events.Granted
	}
	if late {
		stage := m.s.Stage(id)
		refusal := events.Within(stage.Title(), fmt.Errorf("the gang did not start within %v", stage.StartWithin))
		m.blame(request.App, 1, refusal.Error())
		m.disband(id, state.GangFails)
		m.regroup(id)
		m.advance(id)
	}
}
