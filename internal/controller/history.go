package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// clockSlack lets a caller whose clock is a little ahead ask about its "now".
const clockSlack = 2 * time.Second

// archivePatience is how long another controller has to answer from its archive.
const archivePatience = 3 * time.Second

// viewAt returns the state at a past moment, and what the leader's clocks read then.
func (c *controller) viewAt(ctx context.Context, at events.WallTime) (*state.State, events.Stamp, error) {
	now := c.replica.Clock()()
	if at.Time().Sub(now.Wall.Time()) > clockSlack {
		return nil, events.Stamp{}, events.Refuse(events.Invalid, "%s is in the future; the cluster's time is %s",
			at.Time().Format(time.RFC3339), now.Wall.Time().Format(time.RFC3339))
	}
	view, then, err := c.history.Moment(ctx, min(at, now.Wall))
	then.Now = min(then.Now, now.Now)
	return view, then, unlessDeposed(ctx, err)
}

// readPast answers a call whose rights have been checked against the present.
func (c *controller) readPast(ctx context.Context, present *state.State, call events.Incoming) []byte {
	view, then, err := c.viewAt(ctx, call.At)
	if err == nil {
		return c.answer(ctx, present.Index, view, then, call)
	}
	if errors.Is(err, events.NotFound) {
		if result, found := c.askOtherArchives(ctx, call); found {
			return events.EncodeReply(present.Index, result, nil)
		}
	}
	return events.EncodeReply(present.Index, nil, err)
}

// askOtherArchives is for a leader that joined lately, or whose archive has a gap.
func (c *controller) askOtherArchives(ctx context.Context, call events.Incoming) (result msgpack.RawMessage, found bool) {
	for _, other := range c.otherVoters(c.self) {
		ctx, cancel := context.WithTimeout(ctx, archivePatience)
		err := c.conn.Forward(ctx, other.Name, events.Call{What: call.What, For: &call.From, At: call.At}, &result)
		if cancel(); err == nil {
			return result, true
		}
	}
	return nil, false
}

// readPastForLeader answers only for a time that this controller has applied past, since it may be behind.
func (c *controller) readPastForLeader(call events.Incoming) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), archivePatience)
	defer cancel()
	view, then, err := c.viewAt(ctx, call.At)
	if err == nil && call.At >= c.replica.View().Stamp.Wall {
		err = events.Refuse(events.NotFound, "%s may not yet have heard of that time", c.self)
	}
	if err != nil {
		return events.EncodeReply(0, nil, err)
	}
	return c.answer(ctx, 0, view, then, call)
}

// viewWithApp goes back to an earlier view for a query about an application that this one has dropped.
func (c *controller) viewWithApp(ctx context.Context, view *state.State, now events.Stamp, query events.Body) (*state.State, events.Stamp) {
	var app events.AppID
	switch query := query.(type) {
	case *events.Watch:
		app = query.App
	case *events.ListContainers:
		app = query.App
	case *events.Why:
		app = query.App
	}
	if app != 0 && view.Forgotten(app) {
		if earlier, err := c.history.LastSeen(ctx, app); err == nil {
			return earlier, earlier.Stamp
		}
	}
	return view, now // which refuses in its own words
}

// happenings leaves out invitations and revocations, which only admins may list.
func (c *controller) happenings(ctx context.Context, caller events.Identity, query *events.ListHistory) (events.History, error) {
	allowed := *query
	if caller.Role != events.RoleAdmin {
		if slices.Contains(query.Kinds, events.KindAccess) {
			return events.History{}, events.Refuse(events.Forbidden, "only admins see invitations and revocations")
		}
		if len(query.Kinds) == 0 {
			allowed.Kinds = slices.DeleteFunc(slices.Clone(events.HappeningKinds), func(kind string) bool { return kind == events.KindAccess })
		}
	}
	happenings, err := c.history.Happenings(ctx, &allowed)
	return happenings, unlessDeposed(ctx, err)
}

// unlessDeposed has the caller try again if the work was cut short.
func unlessDeposed(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return events.Refuse(events.Unavailable, "the controller stopped leading before it could answer")
	}
	return err
}
