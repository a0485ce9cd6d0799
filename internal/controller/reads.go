package controller

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

// reads runs queries beside the commit loop, each on a view of its own.
type reads struct {
	open    chan struct{} // bounds those that wait
	working chan struct{} // bounds those that compute, which could starve Raft
}

func newReads() reads { return reads{open: make(chan struct{}, 4096), working: make(chan struct{}, 2)} }

func (c *controller) inBackground(call events.Incoming, answer func() []byte) {
	select {
	case c.reads.open <- struct{}{}:
		go func() {
			defer func() {
				<-c.reads.open
				// A query changes nothing, so its fault need not cost the cluster its leader.
				if cause := recover(); cause != nil {
					slog.Error("a query panicked", "panic", cause, "stack", string(debug.Stack()))
					c.bus.Send(call.ReplyTo, events.EncodeReply(0, nil, fmt.Errorf("the controller could not answer this: %v", cause)))
				}
			}()
			if reply := answer(); reply != nil {
				c.bus.Send(call.ReplyTo, reply)
			}
		}()
	default:
		c.bus.Send(call.ReplyTo, events.EncodeReply(0, nil, events.Refuse(events.Busy, "the controller has too many queries open")))
	}
}

// read answers a query as the leader.
func (c *controller) read(ctx context.Context, call events.Incoming) {
	c.inBackground(call, func() []byte {
		if !mayBeStale(call.What.Body) && c.replica.Confirm(ctx) != nil {
			return events.EncodeReply(0, nil, events.Refuse(events.Unavailable, "the leader has lost its majority"))
		}
		view := c.replica.View()
		if err := leader.Admit(view, call); err != nil {
			if _, listed := c.replica.Member(call.From); listed {
				err = events.Refuse(events.Unavailable, "%s is leaving, and must run until it has left", call.From)
			}
			return events.EncodeReply(0, nil, err)
		}
		switch query := call.What.Body.(type) {
		case *events.ReadOutput:
			return c.readOutput(ctx, view, call.From, query)
		case *events.Examine:
			return c.askNode(ctx, view, query.Node, query)
		case *events.GetPassword:
			return events.EncodeReply(0, events.Password{Secret: c.keys.Password(call.From), Created: view.Created}, nil)
		case *events.GetStatus:
			return events.EncodeReply(view.Index, c.status(query), nil)
		case *events.Refresh:
			news, err := c.refresh(view, call.From, query.Key)
			return events.EncodeReply(0, news, err)
		case *events.ListHistory:
			happenings, err := c.happenings(ctx, call.From, query)
			return events.EncodeReply(view.Index, happenings, err)
		}
		if call.At != 0 {
			return c.readPast(ctx, view, call)
		}
		return c.answer(ctx, view.Index, view, c.replica.Clock()(), call)
	})
}

// answer replies from a view, which for a question about the past is older than index.
func (c *controller) answer(ctx context.Context, index uint64, view *state.State, now events.Stamp, call events.Incoming) []byte {
	view, now = c.viewWithApp(ctx, view, now, call.What.Body)
	c.reads.working <- struct{}{}
	defer func() { <-c.reads.working }()
	result, err := report.Answer(view, now, call.From, call.What.Body)
	return events.EncodeReply(index, result, err)
}

// mayBeStale picks out what every node asks, and where a deposed leader's answer does no harm.
func mayBeStale(query events.Body) bool {
	switch query.(type) {
	case *events.Refresh, *events.GetPassword, *events.ListHosted:
		return true
	}
	return false
}

// readOutput checks the caller's rights, and relays the query to the container's node.
func (c *controller) readOutput(ctx context.Context, view *state.State, caller events.Identity, query *events.ReadOutput) []byte {
	container := view.Containers.Get(query.Container)
	if container == nil {
		return events.EncodeReply(view.Index, nil, events.Refuse(events.NotFound, "there is no container %d, or it is no longer kept", query.Container))
	}
	if _, _, err := view.OwnApp(caller, view.Requests.Get(container.Request).App); err != nil {
		return events.EncodeReply(view.Index, nil, err)
	}
	query.Hold, query.Ended = min(query.Hold, events.MaxHold), container.Phase == events.Ended
	if query.Ended && !container.Launched {
		return events.EncodeReply(view.Index, events.Output{Complete: true}, nil)
	}
	node := view.Node(container.Node)
	ctx, cancel := context.WithTimeout(ctx, query.Hold+5*time.Second)
	defer cancel()
	if reply, err := c.bus.Ask(ctx, view.NodeIdentity(node.Name), query); err == nil {
		return reply
	}
	// A node that is not yet lost may be back in a moment, and the caller tries again.
	code := events.Unavailable
	if node.State == events.NodeIsLost || node.Holds&state.HoldSilent != 0 && query.Hold <= 0 {
		code = events.NodeDown
	}
	return events.EncodeReply(view.Index, nil,
		events.Refuse(code, "the output of container %d is on node %s, which does not answer", query.Container, node.Name))
}

// askNode relays a query, and returns the encoded reply.
func (c *controller) askNode(ctx context.Context, view *state.State, name string, query events.Body) []byte {
	if view.NodeNamed(name) == 0 {
		return events.EncodeReply(0, nil, events.Refuse(events.NotFound, "there is no node %.64q", name))
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	reply, err := c.bus.Ask(ctx, view.NodeIdentity(name), query)
	if err != nil {
		return events.EncodeReply(0, nil, events.Refuse(events.NodeDown, "node %s does not answer", name))
	}
	return reply
}
