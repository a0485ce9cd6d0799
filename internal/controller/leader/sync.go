package leader

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

// heartbeat sends an assignment to a node that lacks the latest. This alone
// keeps nodes in step; pushes only make it sooner.
func (l *Leader) heartbeat(name string, beat *events.Heartbeat) {
	id := l.view.NodeNamed(name)
	current := false
	if id != 0 && l.view.Node(id).Agent.Instance == beat.Instance {
		l.liveness.heardNode(id)
		current = beat.Revision == events.Revision{Epoch: l.view.Epoch, Index: l.view.Load(id).Revision}
	}
	if !current || beat.Answer {
		l.push(name, id)
	}
}

func (l *Leader) pushChanged(old *state.State, told map[events.NodeID]bool) {
	if l.view.Config.Timeouts.Node != old.Config.Timeouts.Node {
		// Nodes beat at the old interval until they hear of the new one.
		l.liveness = newLiveness(l.view, l.liveness.lastTick)
		for id, node := range l.view.Nodes(0) {
			l.push(node.Name, id)
		}
		return
	}
	for id := range l.view.ChangedLoads(old) {
		if l.view.Load(id).Revision == l.view.Index && !told[id] {
			l.push(l.view.NodeName(id), id)
		}
	}
}

func (l *Leader) push(name string, id events.NodeID) {
	l.outbox = append(l.outbox, Message{Node: l.view.NodeIdentity(name), Data: events.Encode(l.assignment(id))})
}

func (l *Leader) assignment(id events.NodeID) *events.Assignment {
	assignment := report.Assignment(l.view, id)
	for i := range assignment.Launches {
		if err := l.addSecrets(&assignment.Launches[i]); err != nil {
			assignment.Launches[i].Refusal = "its secrets cannot be opened: " + err.Error()
		}
	}
	return assignment
}

func (l *Leader) addSecrets(launch *events.Launch) (err error) {
	switch master := events.MasterIdentity(launch.App, launch.MasterAttempt); {
	case launch.MasterAttempt == 0:
	case launch.Guest != nil:
		launch.Guest.Password = l.keys.Password(master)
		launch.Guest.Master, err = l.keys.Open(launch.Guest.Master)
	default:
		launch.Credential = l.keys.MasterCredential(master)
	}
	if launch.Sealed == nil || err != nil {
		return err
	}
	data, err := l.keys.Open(launch.Sealed)
	if launch.Sealed = nil; err != nil {
		return err
	}
	return events.DecodeResult(data, &launch.Secrets)
}
