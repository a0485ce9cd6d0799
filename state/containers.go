package state

import (
	"fmt"

	"github.com/weft/weft/events"
)

// Container is a grant of one request's size on one node. It holds no pointer,
// so that a million of them cost the collector nothing.
type Container struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // field names would triple a snapshot

	Request        events.RequestID
	Granted, Ended events.WallTime
	Prev, Next     [2]events.ContainerID
	Node           events.NodeID
	Index          int32 // of its task, or among the grants of its ask
	Failures       int16 // earlier tries of its task that count against the retries
	ExitCode       int16
	Phase          events.Phase
	Cause          events.Cause // set before the end while it is being stopped
	Launched       bool         // its node has been given a command for it
}

// Stopping reports whether the container's node has been told to stop it.
func (c *Container) Stopping() bool { return c.Phase != events.Ended && c.Cause != events.NoCause }

// Grant takes a request's size from each listed node and makes the containers,
// whose ids follow first. If that would break a rule it changes nothing.
func (s *State) Grant(id events.RequestID, nodes []events.NodeID) (first events.ContainerID, err error) {
	size := &s.Requests.Get(id).Shape.Size
	if err := s.checkGrant(s.Requests.Get(id), nodes); err != nil {
		return 0, err
	}
	request := s.Requests.Edit(id)
	first = s.LastContainer + 1
	for run := range runs(nodes) {
		node, total := run[0], *size
		load := s.loads.Edit(node)
		must(total.Scale(int64(len(run))) && load.Free.Sub(&total) &&
			s.partitions.Edit(s.nodes.Get(node).Partition).Used.Add(&total))
		for range run {
			s.LastContainer++
			c := s.Containers.Edit(s.LastContainer)
			*c = Container{Request: id, Node: node, Granted: s.Stamp.Wall, ExitCode: events.NoExitCode}
			s.push(&load.Live, ByNode, s.LastContainer, c)
			s.push(&request.Live, ByRequest, s.LastContainer, c)
		}
		s.Mix(uint64(s.LastContainer), uint64(node))
	}
	for _, amount := range size {
		s.Mix(uint64(amount))
	}
	s.EditApp(request.App).Tasks.Live += len(nodes)
	s.SetWant(id, request.Want-len(nodes))
	return first, nil
}

// checkGrant needs the nodes in order, which puts each one's containers together.
func (s *State) checkGrant(request *Request, nodes []events.NodeID) error {
	var previous events.NodeID
	avoided, spacing := s.Apps.Get(request.App).Avoid, s.Spacing(request)
	for run := range runs(nodes) {
		id := run[0]
		if free, slots := s.Room(id); id < previous || request.Shape.Size.Times(&free, min(slots, len(run))) < len(run) {
			return fmt.Errorf("node %d is out of order, or cannot take %d more", id, len(run))
		}
		node := s.nodes.Get(id)
		if allowed, _ := spacing.Allows(node); allowed < len(run) || s.Breaks(request.Shape, avoided, node) != 0 {
			return fmt.Errorf("node %s breaks a rule of the request", node.Name)
		}
		spacing.Add(node, len(run))
		previous = id
	}
	return nil
}

// runs yields each stretch of equal values.
func runs(nodes []events.NodeID) func(func([]events.NodeID) bool) {
	return func(yield func([]events.NodeID) bool) {
		for start, end := 0, 0; start < len(nodes); start = end {
			for end < len(nodes) && nodes[end] == nodes[start] {
				end++
			}
			if !yield(nodes[start:end]) {
				return
			}
		}
	}
}

// End gives a live container's size back to its node.
func (s *State) End(id events.ContainerID, cause events.Cause, exitCode int) *Container {
	c := s.Containers.Edit(id)
	request, load := s.Requests.Edit(c.Request), s.loads.Edit(c.Node)
	size := &request.Shape.Size
	must(load.Free.Add(size) && s.partitions.Edit(s.nodes.Get(c.Node).Partition).Used.Sub(size))
	if c.Launched {
		load.Revision = s.Index
		s.Commands.Delete(id)
	}
	s.unlink(&load.Live, ByNode, c)
	s.unlink(&request.Live, ByRequest, c)
	s.push(&s.Ended, ByNode, id, c)
	s.push(&request.Ended, ByRequest, id, c)
	c.Phase, c.Cause, c.ExitCode, c.Ended = events.Ended, cause, int16(exitCode), s.Stamp.Wall
	s.EditApp(request.App).Tasks.Live--
	s.Mix(uint64(id), uint64(cause), uint64(exitCode))
	return c
}

// Drop forgets an ended container.
func (s *State) Drop(id events.ContainerID) {
	c := s.Containers.Get(id)
	request := s.Requests.Edit(c.Request)
	s.unlink(&s.Ended, ByNode, c)
	s.unlink(&request.Ended, ByRequest, c)
	s.Containers.Delete(id)
	s.Mix(uint64(id))
}
