package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Container is a grant of one request's size on one node. It holds no pointer,
// so that a million of them cost the collector nothing.
type Container struct {
	Request        events.RequestID
	Granted, Ended events.WallTime
	Since          time.Duration // its grant, in cluster time
	Devices        uint64        // a mask of its GPUs
	PreemptedBy    events.AppID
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
func (s *State) Grant(p *events.Placement) (first events.ContainerID, err error) {
	if err := s.checkGrant(p); err != nil {
		return 0, err
	}
	request, devices := s.Requests.Edit(p.Request), p.Devices
	size, first := &request.Shape.Size, s.LastContainer+1
	for run := range runs(p.Nodes) {
		node, total := run[0], *size
		load := s.loads.Edit(node)
		must(total.Scale(int64(len(run))) && load.Free.Sub(&total) &&
			s.partitions.Edit(s.nodes.Get(node).Partition).Used.Add(&total))
		for range run {
			s.LastContainer++
			c := s.Containers.Edit(s.LastContainer)
			*c = Container{Request: p.Request, Node: node, Granted: s.Stamp.Wall, Since: s.Stamp.Now, ExitCode: events.NoExitCode}
			if len(devices) > 0 {
				c.Devices, devices = devices[0], devices[1:]
				addShares(s.gpus.Edit(node)[:], size, c.Devices, +1)
				s.Mix(c.Devices)
			}
			s.push(&load.Live, ByNode, s.LastContainer, c)
			s.push(&request.Live, ByRequest, s.LastContainer, c)
		}
		if request.Reserved > 0 {
			s.useReservation(p.Request, node, len(run))
		}
		s.Mix(uint64(s.LastContainer), uint64(node))
	}
	for _, amount := range size {
		s.Mix(uint64(amount))
	}
	s.Charge(request, len(p.Nodes))
	s.SetWant(p.Request, request.Want-len(p.Nodes))
	return first, nil
}

// checkGrant needs the nodes in order, which puts each one's containers together.
func (s *State) checkGrant(p *events.Placement) error {
	request, count := s.Requests.Get(p.Request), len(p.Nodes)
	if request == nil || count == 0 || count > s.Open(request) || request.Shape.Gang && count < request.Want {
		return fmt.Errorf("it does not want %d containers", count)
	}
	if allowed, limit := s.Headroom(request); allowed < count {
		return fmt.Errorf("%d containers would pass %s", count, limit.Title())
	}
	size, devices := &request.Shape.Size, p.Devices
	if size[resources.GPU] > 0 && len(devices) != count || size[resources.GPU] == 0 && len(devices) > 0 {
		return fmt.Errorf("%d containers have %d sets of GPUs", count, len(devices))
	}
	var previous events.NodeID
	avoided := s.Apps.Get(request.App).Avoid
	for run := range runs(p.Nodes) {
		id, room := run[0], s.Room(run[0])
		fits := len(devices) > 0 || size.Times(&room.Free, min(room.Slots, len(run))) == len(run)
		for range min(len(run), len(devices)) {
			if fits = fits && room.Holds(size, devices[0]); fits {
				room.Take(size, devices[0])
			}
			devices = devices[1:]
		}
		if id < previous || !fits {
			return fmt.Errorf("node %d is out of order, or cannot take %d more", id, len(run))
		}
		if node := s.nodes.Get(id); s.Breaks(request.Shape, avoided, node) != 0 {
			return fmt.Errorf("node %s breaks a rule of the request", node.Name)
		}
		previous = id
	}
	return s.checkSpacing(s.Spacing(request), p.Nodes)
}

// checkSpacing accepts nodes that could be taken in any one order. The order matters
// where counted places overlap: a node's own count is open when its rack's is spent.
// Taking a run away can only help the others, so it undoes them from the last.
func (s *State) checkSpacing(spacing Spacing, nodes []events.NodeID) error {
	if spacing.Tally == nil {
		return nil
	}
	left := slices.Collect(runs(nodes))
	for _, run := range left {
		spacing.Add(s.nodes.Get(run[0]), len(run))
	}
	for before := 0; len(left) != before; {
		before = len(left)
		left = slices.DeleteFunc(left, func(run []events.NodeID) bool {
			node := s.nodes.Get(run[0])
			spacing.Add(node, -len(run))
			allowed, _ := spacing.Allows(node)
			if allowed < len(run) {
				spacing.Add(node, len(run))
			}
			return allowed >= len(run)
		})
	}
	if len(left) > 0 {
		return fmt.Errorf("node %s breaks a rule of the request", s.NodeName(left[0][0]))
	}
	return nil
}

// Doom marks a live container as preempted for an application.
func (s *State) Doom(id events.ContainerID, by events.AppID) {
	s.Containers.Edit(id).PreemptedBy = by
	*s.Doomed.Edit(id) = true
	s.Mix(uint64(id), uint64(by))
}

// Leaving reports whether a live container is on its way out.
func (c *Container) Leaving() bool { return c.Stopping() || c.PreemptedBy != 0 }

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
	if c.Devices != 0 {
		addShares(s.gpus.Edit(c.Node)[:], size, c.Devices, -1)
	}
	if c.PreemptedBy != 0 {
		s.Doomed.Delete(id)
	}
	if c.Launched {
		load.Revision = s.Index
		s.Commands.Delete(id)
	}
	s.unlink(&load.Live, ByNode, c)
	s.unlink(&request.Live, ByRequest, c)
	s.push(&s.Ended, ByNode, id, c)
	s.push(&request.Ended, ByRequest, id, c)
	c.Phase, c.Cause, c.ExitCode, c.Ended = events.Ended, cause, int16(exitCode), s.Stamp.Wall
	s.Charge(request, -1)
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

// LiveContainers counts those that have not ended.
func (s *State) LiveContainers() int { return s.Containers.Len() - s.Ended.Len }
