package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func (m *Machine) addRequest(app events.AppID, ask int64, shape *state.Shape) events.RequestID {
	m.s.LastRequest++
	id := m.s.LastRequest
	owner := m.s.Apps.Get(app)
	ledger := m.s.OpenLedger(state.LedgerName{Queue: owner.Queue, User: owner.User, Label: shape.Label})
	*m.s.Requests.Edit(id) = state.Request{App: app, Ask: ask, Attempt: owner.Attempt, Shape: shape, Ledger: ledger}
	m.s.AppRequests.Put(state.AppRequest{App: app, Ask: ask, Request: id})
	return id
}

// withdraw stops a request from waiting, and stops its containers.
func (m *Machine) withdraw(id events.RequestID, cause events.Cause) {
	m.s.SetWant(id, 0)
	for container := range m.s.Walk(m.s.Requests.Get(id).Live, state.ByRequest) {
		m.stop(container, cause)
	}
	m.dropIfSpent(id)
}

// learn adds to the record of demand that the packing of GPUs goes by.
func (m *Machine) learn(shape *state.Shape, count int) {
	if !m.s.HasGPUs() && shape.Size[resources.GPU] == 0 {
		return
	}
	var models []string
	for _, match := range shape.Match {
		if match.Key == events.GPUModel {
			models = match.OneOf
		}
	}
	m.s.Demand = m.s.Demand.Add(&shape.Size, models, count)
}

// enforceTimeLimit stops the containers of a request whose time is up. They are
// listed in order of grant, so one deadline at a time serves them all.
func (m *Machine) enforceTimeLimit(id events.RequestID) {
	if r := m.s.Requests.Get(id); r == nil || r.Shape.TimeLimit == 0 {
		return
	}
	request := m.s.Requests.Edit(id)
	m.s.Deadlines.Delete(state.Deadline{At: request.TimeUp, Kind: state.TimeIsUp, ID: uint64(id)})
	request.TimeUp = 0
	for container, c := range m.s.Walk(request.Live, state.ByRequest) {
		if up := c.Since + request.Shape.TimeLimit; up > m.s.Stamp.Now {
			request.TimeUp = up
			m.s.Deadlines.Put(state.Deadline{At: up, Kind: state.TimeIsUp, ID: uint64(id)})
			return
		}
		m.stop(container, events.CauseTimedOut)
	}
}
