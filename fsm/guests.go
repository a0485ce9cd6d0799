package fsm

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

const (
	// claimLife leaves a client time to upload what its application needs.
	claimLife = 24 * time.Hour
	// maxClaims of one user are kept. A client that keeps being refused leaves one each time.
	maxClaims = 1000
)

func (m *Machine) reserveApp(caller events.Identity) events.AppID {
	var own []events.AppID
	for claim := range m.s.UserClaims.From(state.UserApp{User: caller.Name, App: m.s.LastApp}) {
		if claim.User != caller.Name {
			break
		}
		own = append(own, claim.App)
	}
	if len(own) >= maxClaims {
		m.dropClaim(own[len(own)-1])
	}
	m.s.LastApp++
	*m.s.Claims.Edit(m.s.LastApp) = state.Claim{User: caller.Name, Until: m.s.Stamp.Now + claimLife}
	m.s.UserClaims.Put(state.UserApp{User: caller.Name, App: m.s.LastApp})
	m.after(claimLife, state.Deadline{Kind: state.ClaimEnds, ID: uint64(m.s.LastApp)})
	return m.s.LastApp
}

func (m *Machine) dropClaim(id events.AppID) {
	if claim := m.s.Claims.Get(id); claim != nil {
		m.s.UserClaims.Delete(state.UserApp{User: claim.User, App: id})
		m.s.Deadlines.Delete(state.Deadline{At: claim.Until, Kind: state.ClaimEnds, ID: uint64(id)})
		m.s.Claims.Delete(id)
	}
}

// checkClaim reports whether the caller has already submitted under an id that was set aside.
func (m *Machine) checkClaim(caller events.Identity, id events.AppID) (repeat bool, err error) {
	if app := m.s.Apps.Get(id); app != nil && app.User == caller.Name {
		return true, nil
	}
	if claim := m.s.Claims.Get(id); claim == nil || claim.User != caller.Name {
		return false, events.Refuse(events.Invalid, "application id %d has not been given to %s, or was left unused for too long", id, caller.Name)
	}
	return false, nil
}

// announce begins a new session if the announcement names one, in which nothing is yet asked for.
func (m *Machine) announce(id events.AppID, announcement *events.Announcement) {
	app := m.s.EditApp(id)
	if app.Master == nil || app.Master.Session != announcement.Session {
		for _, request := range m.s.RequestsOf(id) {
			if !m.s.Requests.Get(request).IsStage() {
				m.s.SetWant(request, 0)
				m.dropIfSpent(request)
			}
		}
	}
	app.Master = announcement
	m.s.Mix(announcement.Session)
}

// unheardGrants counts, for each ask, the grants that its master has not acknowledged.
func (m *Machine) unheardGrants(app events.AppID) map[int64]int {
	counts := map[int64]int{}
	for notice := range m.s.Notices.From(state.Notice{App: app}) {
		if notice.App != app {
			break
		}
		if notice.Grant != nil {
			counts[notice.Ask] += len(notice.Grant.Nodes)
		}
	}
	return counts
}

func (m *Machine) relay(node string, e *events.Relay) error {
	c := m.s.Containers.Get(e.Container)
	if c == nil && e.Stop {
		return nil
	}
	if c == nil {
		return events.Refuse(events.NotFound, "there is no container %d, or it is no longer kept", e.Container)
	}
	request := m.s.Requests.Get(c.Request)
	switch {
	case m.s.NodeName(c.Node) != node || request.App != e.App || request.IsStage() || request.Attempt != e.Attempt || m.s.Apps.Get(e.App).Job.Guest == nil:
		return events.Refuse(events.Forbidden, "container %d was not granted to this master on node %s", e.Container, node)
	case e.Stop:
		m.stop(e.Container, events.CauseStopped)
	case m.awaitsStart(e.Container):
		m.launch(m.s.Containers.Edit(e.Container))
		m.s.Mix(uint64(e.Container))
	case !c.Launched:
		return events.Refuse(events.Stale, "container %d has ended, as %s", e.Container, c.Cause)
	}
	return nil
}
