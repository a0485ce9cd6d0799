package fsm

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) nodesAt(name string) ([]events.NodeID, error) {
	if ids := m.s.NodesAt(name); len(ids) > 0 {
		return ids, nil
	}
	return nil, events.Refuse(events.NotFound, "there is no node %s", name)
}

func (m *Machine) drain(e *events.Drain) error {
	ids, err := m.nodesAt(e.Node)
	for _, id := range ids {
		evictAt := state.Never
		if e.Deadline != nil {
			evictAt = m.s.Stamp.Now + *e.Deadline
			m.after(*e.Deadline, state.Deadline{Kind: state.DrainEnds, ID: uint64(id)})
		}
		m.s.Drain(id, evictAt)
		m.finishDrain(id)
	}
	return err
}

// finishDrain withdraws a draining node's capacity once it is empty.
func (m *Machine) finishDrain(id events.NodeID) {
	if node := m.s.Node(id); node.Draining() && node.State != events.NodeIsLost && m.s.Load(id).Live.Len == 0 {
		m.s.Deactivate(id, events.NodeIsDrained)
	}
}

func (m *Machine) evictAll(id events.NodeID, due time.Duration) {
	if node := m.s.Node(id); !node.Draining() || node.EvictAt != due {
		return
	}
	var left []events.ContainerID // stopping one may take it off the list
	var gangs []events.RequestID
	for container, c := range m.s.Walk(m.s.Load(id).Live, state.ByNode) {
		left = append(left, container)
		if request := m.s.Requests.Get(c.Request); request.IsStage() && request.Shape.Gang && !c.Stopping() {
			gangs = append(gangs, c.Request)
		}
	}
	for _, container := range left {
		m.stop(container, events.CauseDrained)
	}
	// Members elsewhere would fail for want of these, and be blamed for it.
	for _, gang := range gangs {
		if m.s.Requests.Get(gang).Gang.Ending == state.GangIntact {
			m.disband(gang, state.GangRestarts)
		}
	}
}

func (m *Machine) resume(e *events.Resume) error {
	ids, err := m.nodesAt(e.Node)
	if err != nil {
		return err
	}
	total := m.s.Capacity()
	for _, id := range ids {
		if node := m.s.Node(id); node.State == events.NodeIsDrained {
			if err := addCapacity(&total, node.Name, &node.Declared); err != nil {
				return err
			}
		}
	}
	for _, id := range ids {
		m.s.SetHold(id, state.HoldDraining, false)
		if node := m.s.Node(id); node.State == events.NodeIsDrained {
			m.s.Activate(id, node.Agent, node.Declared)
			m.withdrawIfUnfit(id)
		}
	}
	return nil
}
