package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

const (
	masterCleanup   = time.Minute // how long a master's container may outlive its application
	grantsPerNotice = 1024        // so that a notice fits a reply however long its nodes' names are
)

func (m *Machine) update(caller events.Identity, u *events.Update) (events.AppID, error) {
	id, app, err := m.s.MasterApp(caller, u.App)
	if err != nil {
		return 0, err
	}
	shapes, err := m.checkUpdate(id, app, u)
	if err != nil {
		return 0, err
	}
	avoided := amended(app.Avoid, u.Avoid, u.Allow)
	if len(avoided.Names()) > events.MaxPlaces {
		return 0, events.Refuse(events.TooLarge, "an application can avoid %d places", events.MaxPlaces)
	}
	m.s.Apps.Edit(id).Avoid = avoided
	m.s.Acknowledge(id, u.Ack)
	if u.Announce != nil {
		m.announce(id, u.Announce)
	}
	var unheard map[int64]int
	if u.Session != 0 && len(shapes) > 0 {
		unheard = m.unheardGrants(id)
	}
	for i, shape := range shapes {
		m.ask(id, u.Asks[i].ID, shape, max(u.Asks[i].Count-unheard[u.Asks[i].ID], 0), u.Session != 0)
	}
	for i := range u.Start {
		for _, container := range u.Start[i].Containers {
			m.start(container, &u.Start[i].Command)
		}
	}
	for _, container := range u.Release {
		m.stop(container, events.CauseReleased)
	}
	return id, nil
}

// checkUpdate returns the shape of each ask, or nil for one that is withdrawn.
func (m *Machine) checkUpdate(id events.AppID, app *state.App, u *events.Update) ([]*state.Shape, error) {
	if err := app.Over(id); err != nil {
		return nil, err
	}
	if u.Ack > app.LastNotice {
		return nil, events.Refuse(events.Invalid, "notice %d cannot be acknowledged; the last is %d", u.Ack, app.LastNotice)
	}
	if err := app.InSession(u.Session); err != nil {
		return nil, err
	}
	shapes, asks := make([]*state.Shape, len(u.Asks)), app.Asks
	for i := range u.Asks {
		if u.Asks[i].Count == 0 {
			continue
		}
		resolution, err := Resolve(m.s, app.Queue, app.User, &u.Asks[i].Request, false)
		if err != nil {
			return nil, events.Within(u.Asks[i].Title(), err)
		}
		if shapes[i] = resolution.Shape; resolution.Notes != nil {
			m.note(u.Asks[i].Title(), resolution.Notes...)
		}
		if asks++; asks > events.MaxKeptAsks {
			return nil, events.Refuse(events.TooLarge, "application %d has its limit of %d asks", id, events.MaxKeptAsks)
		}
	}
	for i := range u.Start {
		if err := m.checkOwn(id, u.Start[i].Containers); err != nil {
			return nil, err
		}
	}
	return shapes, m.checkOwn(id, u.Release)
}

// checkOwn lets through containers that have ended or been dropped: a master
// may name one before it has read its completion.
func (m *Machine) checkOwn(app events.AppID, containers []events.ContainerID) error {
	for _, id := range containers {
		c := m.s.Containers.Get(id)
		if c == nil && id != 0 && id <= m.s.LastContainer {
			continue
		}
		if c == nil {
			return events.Refuse(events.NotFound, "there is no container %d", id).About(events.AboutContainer)
		}
		if r := m.s.Requests.Get(c.Request); r.App != app || r.IsStage() || r.Attempt != m.s.Apps.Get(app).Attempt {
			return events.Refuse(events.Forbidden, "container %d was not granted to this master", id).About(events.AboutContainer)
		}
	}
	return nil
}

// ask sets what a master wants under one id. A new shape takes a new request,
// because containers already granted refer to the old one for their size.
// So does one that is restated, if its places have counts, which then start afresh.
func (m *Machine) ask(app events.AppID, ask int64, shape *state.Shape, count int, restated bool) {
	since := m.s.Stamp.Now
	if id := m.s.LatestAsk(app, ask); id != 0 {
		old := m.s.Requests.Get(id)
		if old.Want > 0 && restated {
			since = old.Since
		}
		if shape != nil && old.Attempt == m.s.Apps.Get(app).Attempt && old.Shape.Equal(shape) && (!restated || !shape.Spaced()) {
			if count > old.Want {
				m.learn(shape, count-old.Want)
			}
			m.s.SetWant(id, count)
			m.dropIfSpent(id)
			return
		}
		m.s.SetWant(id, 0)
		m.dropIfSpent(id)
	}
	if count > 0 {
		m.learn(shape, count)
		m.s.EditApp(app).Asks++
		id := m.addRequest(app, ask, shape)
		m.s.SetWant(id, count)
		m.s.Requests.Edit(id).Since = since
	}
}

func (m *Machine) announceGrants(p *events.Placement, first events.ContainerID) {
	request, nodes, devices := m.s.Requests.Edit(p.Request), p.Nodes, p.Devices
	for i := range events.ContainerID(len(nodes)) {
		m.s.Containers.Edit(first + i).Index = int32(request.NextIndex)
		request.NextIndex++
	}
	m.after(m.s.Config.Timeouts.Grant, state.Deadline{Kind: state.GrantsExpire, ID: uint64(first), Count: len(nodes)})
	for run := range slices.Chunk(nodes, grantsPerNotice) {
		grant := &state.Grant{Shape: request.Shape, Nodes: run}
		if len(devices) > 0 {
			grant.Devices, devices = devices[:len(run)], devices[len(run):]
		}
		m.s.Notify(state.Notice{App: request.App, Ask: request.Ask, Container: first, Grant: grant})
		first += events.ContainerID(len(run))
	}
}

func (m *Machine) start(id events.ContainerID, command *events.Command) {
	if m.awaitsStart(id) {
		m.launch(m.s.Containers.Edit(id))
		*m.s.Commands.Edit(id) = command
		m.s.Mix(uint64(id))
	}
}

func (m *Machine) expireGrants(first events.ContainerID, count int) {
	for i := range events.ContainerID(count) {
		if m.awaitsStart(first + i) {
			m.stop(first+i, events.CauseExpired)
		}
	}
}

func (m *Machine) awaitsStart(id events.ContainerID) bool {
	c := m.s.Containers.Get(id)
	return c != nil && c.Phase == events.Granted && !c.Launched
}

// nextAttempt takes back what a master that has ended was given.
func (m *Machine) nextAttempt(id events.AppID) {
	app := m.s.EditApp(id)
	app.Attempt, app.Avoid, app.Master = app.Attempt+1, amended(nil, app.Job.Avoid, nil), nil
	m.withdrawAsks(id)
	m.s.Acknowledge(id, app.LastNotice)
}

func (m *Machine) withdrawAsks(app events.AppID) {
	for _, id := range m.s.RequestsOf(app) {
		if !m.s.Requests.Get(id).IsStage() {
			m.withdraw(id, events.CauseAppEnded)
		}
	}
}

func (m *Machine) finish(caller events.Identity, f *events.Finish) (events.AppID, error) {
	id, app, err := m.s.MasterApp(caller, f.App)
	if err == nil {
		err = app.Over(id)
	}
	if err != nil {
		return 0, err
	}
	outcome := events.AppSucceeded
	if f.Killed {
		outcome = events.AppKilled
	} else if f.Failed {
		outcome = events.AppFailed
	}
	if app.Master != nil {
		said := *app.Master
		said.Finished, m.s.EditApp(id).Master = true, &said
	}
	m.settle(id, outcome, f.Message)
	m.withdrawAsks(id)
	if app.Job.Kind == events.Managed {
		m.s.SetWant(app.Stages, 0)
		m.after(masterCleanup, state.Deadline{Kind: state.MasterMustEnd, ID: uint64(m.s.Requests.Get(app.Stages).Live.Head)})
	}
	return id, nil
}

func (m *Machine) masterLost(id events.AppID) error {
	app := m.s.Apps.Get(id)
	if app == nil || app.Job.Kind != events.Unmanaged || app.State.Final() {
		return events.Refuse(events.Stale, "application %d has no master to lose", id)
	}
	m.conclude(id, events.AppFailed, fmt.Sprintf("its master was silent for %v", m.s.Config.Timeouts.Master), events.CauseAppEnded)
	return nil
}
