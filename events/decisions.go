package events

import "time"

// Placement grants one container of a request on each listed node. The nodes are in
// order, and may repeat. The containers take the next ids.
type Placement struct {
	unchecked
	Request RequestID
	Nodes   []NodeID
	Devices []uint64 // for each container, a mask of its GPUs; empty if the size has none
}

// Reserve replaces a request's reservations with room for one container on each
// listed node, and preempts containers to make that room.
type Reserve struct {
	unchecked
	Request      RequestID
	Nodes        []NodeID // in order
	Start, Until time.Duration
	Evicting     bool
	Victims      []ContainerID
}

// Refused stands in the log for a command that the state refused, so that a
// late copy of the command cannot be accepted.
type Refused struct {
	unchecked
	Refusal Refusal
}

// NodeSilent says that a node has missed some heartbeats, or has been heard
// again. A silent node keeps its work and is given no more.
type NodeSilent struct {
	unchecked
	Node   NodeID
	Silent bool
}

// NodeLost gives up on a node and its containers.
type NodeLost struct {
	unchecked
	Node NodeID
}

// MasterLost gives up on an unmanaged master that has stopped calling.
type MasterLost struct {
	unchecked
	App AppID
}
