package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) addRequest(app events.AppID, ask int64, shape *state.Shape) events.RequestID {
	m.s.LastRequest++
	id := m.s.LastRequest
	*m.s.Requests.Edit(id) = state.Request{App: app, Ask: ask, Attempt: m.s.Apps.Get(app).Attempt, Shape: shape}
	m.s.AppRequests.Put(state.AppRequest{App: app, Ask: ask, Request: id})
	return id
}

// withdraw stops a request from waiting, and stops its containers.
func (m *Machine) withdraw(id events.RequestID, cause events.Cause) {
	m.s.SetWant(id, 0)
	for {
		if _, found := m.takeRerun(id); !found {
			break
		}
	}
	for container := range m.s.Walk(m.s.Requests.Get(id).Live, state.ByRequest) {
		m.stop(container, cause)
	}
	m.dropIfSpent(id)
}
