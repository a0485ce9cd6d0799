package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// How much finished work stays readable.
const (
	keptApps       = 25_000
	keptContainers = 250_000
)

// forgetOldest drops finished work beyond what is kept.
func (m *Machine) forgetOldest() {
	for m.s.Finished.Len() > keptApps {
		for _, oldest := range m.s.Finished.All() {
			m.dropApp(*oldest)
			break
		}
	}
	for m.s.Ended.Len > keptContainers {
		oldest := m.s.Ended.Head
		request := m.s.Containers.Get(oldest).Request
		m.s.Drop(oldest)
		m.dropIfSpent(request)
	}
}

// retireIfDone queues an application for dropping once it has ended and holds nothing.
func (m *Machine) retireIfDone(id events.AppID) {
	if app := m.s.Apps.Edit(id); app.State.Final() && app.Tasks.Live == 0 {
		m.s.LastFinished++
		app.Retired = m.s.LastFinished
		if app.Job.Guest != nil { // it is large, and never needed again
			app.Job = new(*app.Job)
			app.Job.Guest = new(*app.Job.Guest)
			app.Job.Guest.Launch = nil
		}
		*m.s.Finished.Edit(m.s.LastFinished) = id
	}
}

func (m *Machine) dropApp(id events.AppID) {
	for _, request := range m.s.RequestsOf(id) {
		for container := range m.s.Walk(m.s.Requests.Get(request).Ended, state.ByRequest) {
			m.s.Drop(container)
		}
		m.takeReruns(request)
		m.dropRequest(request)
	}
	app := m.s.Apps.Get(id)
	m.s.Finished.Delete(app.Retired)
	m.s.AppKeys.Delete(state.AppKey{User: app.User, Key: app.Job.Key})
	m.s.UserApps.Delete(state.UserApp{User: app.User, App: id})
	m.s.Apps.Delete(id)
}

// dropIfSpent drops a master's request that nothing refers to any more.
func (m *Machine) dropIfSpent(id events.RequestID) {
	if r := m.s.Requests.Get(id); !r.IsStage() && r.Want+r.Live.Len+r.Ended.Len == 0 {
		m.s.Apps.Edit(r.App).Asks--
		m.dropRequest(id)
	}
}

func (m *Machine) dropRequest(id events.RequestID) {
	request := m.s.Requests.Get(id)
	m.s.AppRequests.Delete(state.AppRequest{App: request.App, Ask: request.Ask, Request: id})
	m.s.Requests.Delete(id)
}
