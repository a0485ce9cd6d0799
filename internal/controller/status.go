package controller

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/checkup"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/state"
)

// serveAnyone leaves a call for any controller to those that know the group.
func (c *controller) serveAnyone(call events.Incoming) {
	if member, _ := c.replica.Member(c.self); member.Voter {
		c.serveDirect(call)
	}
}

// serveDirect answers for this controller alone.
func (c *controller) serveDirect(call events.Incoming) {
	c.inBackground(call, func() []byte {
		if err := c.trust(call.From); err != nil {
			return events.EncodeReply(0, nil, err)
		}
		if call.At != 0 && call.For != nil {
			return c.readPastForLeader(call)
		}
		switch query := call.What.Body.(type) {
		case *events.GetStatus:
			return events.EncodeReply(0, c.status(query), nil)
		case *events.Examine:
			return events.EncodeReply(0, checkup.Examine(c.dir, c.conn.Validity(), c.tryPorts), nil)
		}
		return events.EncodeReply(0, nil, events.Refuse(events.Malformed, "a single controller answers only for itself"))
	})
}

// trust goes by this controller's own view, which need not yet know of a newcomer.
func (c *controller) trust(caller events.Identity) error {
	if view := c.replica.View(); caller.Generation <= view.Index {
		return view.Trust(caller)
	}
	return nil
}

func (c *controller) status(query *events.GetStatus) events.ControllerInfo {
	view := c.replica.View()
	info := events.ControllerInfo{
		Name: c.self.Name, Generation: c.self.Generation, Role: c.replica.Role(), Address: c.address, Release: program.Release(),
		AppliedIndex: view.Index, Version: view.Version, Supports: events.ClusterVersion, Hears: c.heardVoters(), Ready: c.checkReady() == nil,
	}
	if member, _ := c.replica.Member(c.self); !member.Voter {
		info.Role = "joining"
	} else if c.trust(c.self) != nil && !c.replica.Leads() {
		info.Role = "leaving"
	}
	for _, id := range append(view.Controllers(), c.otherVoters(events.Identity{})...) {
		info.Members = append(info.Members, id.Name)
	}
	info.Members = slices.Compact(slices.Sorted(slices.Values(info.Members)))
	if fault := c.replica.DiskFault(); fault != nil {
		info.DiskFault = fault.Error()
	}
	if query.Hash {
		info.StateHash = c.hashes.of(view)
	}
	if query.Files {
		info.MissingFiles = len(c.missingFiles())
	}
	return info
}

// hashes remembers the hash of the latest view that was asked about.
type hashes struct {
	mu    sync.Mutex
	index uint64
	hash  string
}

func (h *hashes) of(view *state.State) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hash == "" || h.index != view.Index {
		h.index, h.hash = view.Index, view.Hash()
	}
	return h.hash
}

func (c *controller) tryPorts(e *events.Examination) {
	var trying sync.WaitGroup
	var mu sync.Mutex
	for _, member := range c.replica.Members() {
		for _, port := range c.conn.Credential().PeerPorts() {
			trying.Go(func() {
				conn, err := net.DialTimeout("tcp", port.At(member.Address), time.Second)
				if err == nil {
					err = conn.Close()
				}
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					e.Unreachable = append(e.Unreachable, fmt.Sprintf("%s of %s at %s", port, member.Name, port.At(member.Address)))
				}
			})
		}
	}
	trying.Wait()
	slices.Sort(e.Unreachable)
}
