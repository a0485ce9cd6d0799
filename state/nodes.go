package state

import (
	"iter"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Agent is what a node's agent said when it last registered.
type Agent struct {
	Instance   uint64
	Boot       uint64
	Change     uint64
	Rack       string
	Offer      resources.Amounts
	Attributes map[string]string
	Faulty     uint64
	Enforces   []string
	Address    string
	Port       int
	Unhealthy  string
	Release    string
	Registered events.WallTime
}

// Node is a machine, or one agent's share of it. The state hands out only
// copies, so capacity can change only through Activate and Deactivate.
type Node struct {
	Name       string
	Agent      *Agent
	State      events.NodeState
	Holds      Hold
	EvictAt    time.Duration // the deadline of its latest drain, or Never
	Partition  PartitionID
	Attributes *Attributes
	Faulty     uint64 // a mask of the GPUs that are never given out
	// Declared is the node's last known size. It is never capacity: it tells
	// a request that could run here once the node is back from one that never could.
	Declared resources.Vector
}

// Hold is a set of reasons to give an active node no new work.
type Hold uint8

// The reasons.
const (
	HoldSilent   Hold = 1 << iota // it has missed heartbeats
	HoldResting                   // it has just failed a container
	HoldDraining                  // an admin has drained it; this outlasts its being lost
)

// Active reports whether the node's capacity counts.
func (n *Node) Active() bool { return n.State == events.NodeIsActive }

// Draining reports whether an admin has drained the node and not resumed it.
func (n *Node) Draining() bool { return n.Holds&HoldDraining != 0 }

// Shown is the state that users see.
func (n *Node) Shown() events.NodeState {
	if n.Active() && n.Draining() {
		return events.NodeIsDraining
	}
	return n.State
}

// Open reports whether the node takes new work.
func (n *Node) Open() bool { return n.Active() && n.Holds == 0 }

// Capacity is what the node contributes: nothing unless it is active.
func (n *Node) Capacity() resources.Vector {
	if n.Active() {
		return n.Declared
	}
	return resources.Vector{}
}

// Load is the part of a node that changes with every container.
type Load struct {
	Free       resources.Vector // capacity less use; negative on a node that has shrunk
	Live       List
	Reserved   int    // containers that it keeps room for
	Reshuffles uint64 // counts the changes to its reservations
	Revision   uint64 // the entry that last changed the node's assignment
}

type nodeName struct {
	Name string
	ID   events.NodeID
}

func (a nodeName) compare(b nodeName) int { return strings.Compare(a.Name, b.Name) }

// NodeCount returns the number of nodes, which is also the highest node id.
func (s *State) NodeCount() int { return s.nodes.Len() }

// HasNode reports whether a node exists.
func (s *State) HasNode(id events.NodeID) bool { return s.nodes.Get(id) != nil }

// Node returns a node that exists.
func (s *State) Node(id events.NodeID) Node { return *s.nodes.Get(id) }

// NodeName returns the name of a node that exists.
func (s *State) NodeName(id events.NodeID) string { return s.nodes.Get(id).Name }

// Load returns the load of a node that exists.
func (s *State) Load(id events.NodeID) Load { return *s.loads.Get(id) }

// Used returns what the containers on a node hold.
func (s *State) Used(id events.NodeID) resources.Vector {
	used := s.nodes.Get(id).Capacity()
	must(used.Sub(&s.loads.Get(id).Free))
	return used
}

// NodeNamed returns the id of a node, or zero.
func (s *State) NodeNamed(name string) events.NodeID {
	found, _ := s.nodeNames.Get(nodeName{Name: name})
	return found.ID
}

// NodesAt returns the node with a name, and the agents of the host with that name.
func (s *State) NodesAt(name string) (ids []events.NodeID) {
	if id := s.NodeNamed(name); id != 0 {
		ids = append(ids, id)
	}
	for agent := range s.nodeNames.From(nodeName{Name: name + ":"}) {
		if !strings.HasPrefix(agent.Name, name+":") {
			break
		}
		ids = append(ids, agent.ID)
	}
	return ids
}

// Nodes yields the nodes after the given id, in order.
func (s *State) Nodes(after events.NodeID) iter.Seq2[events.NodeID, Node] {
	return func(yield func(events.NodeID, Node) bool) {
		for id, node := range s.nodes.From(after + 1) {
			if !yield(id, *node) {
				return
			}
		}
	}
}

// ChangedNodes yields the nodes whose Node differs from that in old.
func (s *State) ChangedNodes(old *State) iter.Seq[events.NodeID] { return s.nodes.Changed(&old.nodes) }

// ChangedLoads yields the nodes whose Load differs from that in old.
func (s *State) ChangedLoads(old *State) iter.Seq[events.NodeID] { return s.loads.Changed(&old.loads) }

// AddNode makes an inactive node.
func (s *State) AddNode(name string) events.NodeID {
	id := events.NodeID(s.nodes.Len() + 1)
	*s.nodes.Edit(id) = Node{Name: name, State: events.NodeIsLost, Agent: &Agent{}}
	s.loads.Edit(id)
	s.nodeNames.Put(nodeName{name, id})
	return id
}

// Activate makes size the node's capacity, in place of any that it had.
func (s *State) Activate(id events.NodeID, agent *Agent, size resources.Vector) {
	s.changeNode(id, func(n *Node) { n.Agent, n.State, n.Declared = agent, events.NodeIsActive, size })
}

// Deactivate withdraws the node's capacity.
func (s *State) Deactivate(id events.NodeID, why events.NodeState) {
	s.changeNode(id, func(n *Node) { n.State, n.Holds = why, n.Holds&HoldDraining })
	for _, r := range s.ReservationsOn(id) {
		s.Unreserve(r.Request)
	}
}

// Redeclare gives a node the size that its offer has under a new catalogue. An
// inactive node still has no capacity.
func (s *State) Redeclare(id events.NodeID, size resources.Vector) {
	s.changeNode(id, func(n *Node) { n.Declared = size })
}

// changeNode takes a node out of the books, changes it, and puts it back.
func (s *State) changeNode(id events.NodeID, change func(*Node)) {
	used := s.Used(id)
	node := s.nodes.Edit(id)
	s.partitions.Edit(node.Partition).remove(node, &used)
	s.members.Delete(member{node.Partition, node.Agent.Rack, id})
	change(node)
	node.Partition, _ = s.PartitionNamed(s.LabelOf(node.Name))
	node.Attributes, node.Faulty = s.attributesOf(node), node.Agent.Faulty|s.Setting(node.Name).Faulty
	if node.Declared[resources.GPU] > 0 {
		s.gpus.Edit(id)
	}
	s.members.Put(member{node.Partition, node.Agent.Rack, id})
	s.partitions.Edit(node.Partition).add(node, &used)

	load := s.loads.Edit(id)
	load.Free, load.Revision = node.Capacity(), s.Index
	must(load.Free.Sub(&used))
	s.Mix(uint64(id), uint64(node.Partition))
	for _, free := range load.Free {
		s.Mix(uint64(free))
	}
}

// SetHold adds or lifts one reason to give a node no new work.
func (s *State) SetHold(id events.NodeID, hold Hold, held bool) {
	node := s.nodes.Edit(id)
	node.Holds &^= hold
	if held {
		node.Holds |= hold
	}
	s.Mix(uint64(id), uint64(node.Holds))
}

// Drain holds a node, and notes when its containers are to be evicted.
func (s *State) Drain(id events.NodeID, evictAt time.Duration) {
	s.SetHold(id, HoldDraining, true)
	s.nodes.Edit(id).EvictAt = evictAt
}

// Reassign marks that a node's assignment has changed.
func (s *State) Reassign(id events.NodeID) { s.loads.Edit(id).Revision = s.Index }

// must guards sums that validation has already bounded. The leader tries every
// event before logging it, so a failure here refuses the event.
func must(ok bool) {
	if !ok {
		panic("state: resource arithmetic overflowed")
	}
}
