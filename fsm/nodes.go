package fsm

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// nodeRest keeps a node that cannot launch from taking the same task in a hot loop.
const nodeRest = time.Second

func (m *Machine) register(name string, r *events.Register) error {
	offer, _, err := m.s.Config.Catalog.Parse(r.Resources)
	if err != nil {
		return events.Refuse(events.Invalid, "node %s: %v", name, err)
	}
	if gpus := offer.Amounts[resources.GPU]; gpus%resources.Thousandths != 0 || gpus > events.MaxDevices*resources.Thousandths {
		return events.Refuse(events.Invalid, "node %s: gpu must be a whole number of devices, up to %d", name, events.MaxDevices)
	}
	if err := addCapacity(new(m.s.Capacity()), name, &offer.Amounts); err != nil {
		return err
	}
	id := m.s.NodeNamed(name)
	if id == 0 {
		if m.s.NodeCount() >= events.MaxNodes {
			return events.Refuse(events.TooLarge, "the cluster has its limit of %d nodes", events.MaxNodes)
		}
		id = m.s.AddNode(name)
	} else if err := checkSuccessor(m.s.Node(id), r); err != nil {
		return err
	}
	m.s.Activate(id, &state.Agent{
		Faulty: r.Faulty, Address: r.Address, Port: r.Port, Enforces: r.Enforces, Unhealthy: r.Unhealthy, Release: r.Release,
		Instance: r.Instance, Boot: r.Boot, Change: r.Change, Rack: r.Rack, Offer: r.Resources, Attributes: r.Attributes, Registered: m.s.Stamp.Wall,
	}, offer.Amounts)
	m.s.SetHold(id, state.HoldSilent, false)
	m.withdrawIfUnfit(id)
	return nil
}

func addCapacity(total *resources.Vector, node string, size *resources.Vector) error {
	if !total.Add(size) {
		return events.Refuse(events.Invalid, "node %s offers so much that the cluster's total overflows", node)
	}
	return nil
}

// withdrawIfUnfit deactivates a node that has just been activated, if it must take no work.
func (m *Machine) withdrawIfUnfit(id events.NodeID) {
	if m.s.Node(id).Agent.Unhealthy != "" {
		m.s.Deactivate(id, events.NodeIsUnhealthy)
	}
	m.finishDrain(id)
}

// checkSuccessor lets another data directory take a name only once the node is
// lost: it cannot know which of the node's containers have started.
func checkSuccessor(node state.Node, r *events.Register) error {
	switch same := node.Agent.Instance == r.Instance; {
	case same && r.Boot < node.Agent.Boot:
		return events.Refuse(events.Stale, "node %s has started again since this registration", node.Name)
	case same && r.Boot == node.Agent.Boot && r.Change < node.Agent.Change:
		return events.Refuse(events.Stale, "the health of node %s has changed since this registration", node.Name)
	case !same && node.State != events.NodeIsLost:
		return events.Refuse(events.Conflict,
			"an agent with another data directory is node %s; the name is free once that node is lost", node.Name)
	}
	return nil
}

// report ignores containers that are not live here, since exits are resent
// until the agent hears that they are committed.
func (m *Machine) report(name string, r *events.Report) error {
	node := m.s.NodeNamed(name)
	if node == 0 || m.s.Node(node).Agent.Instance != r.Instance {
		return events.Refuse(events.Stale, "this agent is not registered as node %s", name)
	}
	liveHere := func(id events.ContainerID) *state.Container {
		if c := m.s.Containers.Get(id); c != nil && c.Node == node && c.Launched && c.Phase != events.Ended {
			return c
		}
		return nil
	}
	for _, id := range r.Started {
		if c := liveHere(id); c != nil && c.Phase == events.Granted {
			m.s.Containers.Edit(id).Phase = events.Running
			m.s.Reassign(node)
			m.s.Mix(uint64(id))
		}
	}
	for _, exit := range r.Exits {
		c := liveHere(exit.Container)
		if c == nil {
			continue
		}
		if exit.Cause == events.CauseInterrupted && !c.Stopping() {
			m.s.SetHold(node, state.HoldResting, true)
			m.after(nodeRest, state.Deadline{Kind: state.NodeHasRested, ID: uint64(node)})
		}
		m.end(exit)
	}
	return nil
}

func (m *Machine) nodeSilent(e *events.NodeSilent) error {
	if err := m.checkNotLost(e.Node); err != nil {
		return err
	}
	m.s.SetHold(e.Node, state.HoldSilent, e.Silent)
	return nil
}

func (m *Machine) nodeLost(node events.NodeID) error {
	if err := m.checkNotLost(node); err != nil {
		return err
	}
	m.loseNode(node)
	return nil
}

func (m *Machine) loseNode(node events.NodeID) {
	// Ending a master may end others here, so the list is read afresh each time.
	for id := m.s.Load(node).Live.Head; id != 0; id = m.s.Load(node).Live.Head {
		m.end(events.Exit{Container: id, Cause: events.CauseNodeLost, Code: events.NoExitCode})
	}
	m.s.Deactivate(node, events.NodeIsLost)
}

func (m *Machine) checkNotLost(id events.NodeID) error {
	if !m.s.HasNode(id) || m.s.Node(id).State == events.NodeIsLost {
		return events.Refuse(events.Stale, "node %d is unknown or lost", id)
	}
	return nil
}

func (m *Machine) markDevices(e *events.MarkDevices) error {
	id := m.s.NodeNamed(e.Node)
	if id == 0 {
		return events.Refuse(events.NotFound, "there is no node %s", e.Node)
	}
	setting := m.s.Setting(e.Node)
	for _, device := range e.Devices {
		if count := len(m.s.DeviceUse(id)); e.Faulty && device >= count {
			return events.Refuse(events.NotFound, "node %s has %d GPUs, numbered from 0, so there is no GPU %d", e.Node, count, device)
		}
		if setting.Faulty &^= 1 << device; e.Faulty {
			setting.Faulty |= 1 << device
		}
	}
	m.s.PutSetting(setting)
	return nil
}
