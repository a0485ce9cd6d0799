package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/controller/replica"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

const (
	tendInterval   = 200 * time.Millisecond
	surveyPatience = time.Second
)

// tendMembers makes the Raft group agree with the controllers that the state
// lists, one safe step at a time, for as long as this one leads.
func (c *controller) tendMembers(ctx context.Context, decide func(events.Body)) {
	for complaint := ""; ctx.Err() == nil; {
		earlier := c.replica.View().Index
		time.Sleep(tendInterval)
		view := c.replica.View()
		err := errors.Join(c.dismiss(ctx, view), c.admit(ctx, view, earlier))
		if err != nil && err.Error() != complaint && ctx.Err() == nil {
			slog.Warn("the group of controllers cannot change yet", "error", err)
		}
		if complaint = fmt.Sprint(err); view.Version < events.ClusterVersion {
			if version := c.commonVersion(ctx, view); version > view.Version {
				decide(&events.Upgrade{Version: version})
			}
		}
	}
}

func (c *controller) dismiss(ctx context.Context, view *state.State) error {
	if view.Trust(c.self) != nil {
		return c.handOver() // the successor removes this one
	}
	for _, member := range c.replica.Members() {
		if view.Trust(member.Identity) == nil {
			continue
		}
		if err := c.checkQuorumWithout(ctx, member.Identity, nil); err != nil {
			return err
		}
		if err := c.replica.Remove(ctx, member); err != nil {
			return err
		}
		c.announce("a controller has been removed", member)
	}
	return nil
}

// admit gives a newcomer the log, and a vote once it has the entry numbered caughtUp and every file.
func (c *controller) admit(ctx context.Context, view *state.State, caughtUp uint64) error {
	for _, id := range view.Controllers() {
		member, listed := c.replica.Member(id)
		if member.Voter {
			continue
		}
		info := c.ask(ctx, id, listed)
		switch {
		case info.Supports < max(view.Version, 1):
			continue
		case !listed:
			member = replica.Member{Identity: id, Address: info.Address}
		case info.AppliedIndex >= caughtUp && info.MissingFiles == 0:
			member.Voter = true
		default:
			continue
		}
		if err := c.replica.Add(ctx, member); err != nil {
			return err
		}
		c.announce("a controller has been added", member)
	}
	return nil
}

func (c *controller) announce(change string, member replica.Member) {
	slog.Info(change, "name", member.Name, "voter", member.Voter)
	c.bus.Send(transport.NewMembers, nil)
}

// ask returns what a controller says of itself now, or nothing.
func (c *controller) ask(ctx context.Context, id events.Identity, files bool) (info events.ControllerInfo) {
	query := &events.GetStatus{Files: files}
	if id == c.self {
		return c.status(query)
	}
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	if !c.presence.hears(id) || c.conn.CallDirect(ctx, id.Name, query, &info) != nil || info.Generation != id.Generation {
		return events.ControllerInfo{}
	}
	return info
}

func (c *controller) survey(ctx context.Context, ids []events.Identity, files bool) []events.ControllerInfo {
	infos := make([]events.ControllerInfo, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		asking.Go(func() { infos[i] = c.ask(ctx, id, files) })
	}
	asking.Wait()
	return infos
}

// otherVoters returns the voters but one.
func (c *controller) otherVoters(but events.Identity) (ids []events.Identity) {
	for _, voter := range c.replica.Voters() {
		if voter.Identity != but {
			ids = append(ids, voter.Identity)
		}
	}
	return ids
}

// vetRemoval passes on a call to remove a controller, unless that would break the quorum.
func (c *controller) vetRemoval(ctx context.Context, call events.Incoming, name string, take func(events.Incoming)) {
	c.inBackground(call, func() []byte {
		view := c.replica.View()
		err := leader.Admit(view, call)
		if party, _ := view.Party(events.RoleController, name); err == nil && party.Revoked == 0 {
			err = c.checkQuorumWithout(ctx, party.Identity, func(id events.Identity) bool { return view.Trust(id) != nil })
		}
		if err != nil {
			return events.EncodeReply(view.Index, nil, err)
		}
		take(call)
		return nil
	})
}

// checkQuorumWithout asks afresh: one that was heard a moment ago may have died since.
func (c *controller) checkQuorumWithout(ctx context.Context, leaving events.Identity, alsoLeaving func(events.Identity) bool) error {
	if member, _ := c.replica.Member(leaving); !member.Voter {
		return nil
	}
	rest := c.otherVoters(leaving)
	var unfit []string
	for i, info := range c.survey(ctx, rest, true) {
		switch {
		case alsoLeaving != nil && alsoLeaving(rest[i]):
			unfit = append(unfit, rest[i].Name+" is leaving too")
		case !info.Ready:
			unfit = append(unfit, rest[i].Name+" is down or cut off")
		case info.MissingFiles > 0:
			unfit = append(unfit, rest[i].Name+" is still copying files")
		}
	}
	if len(rest)-len(unfit) > len(rest)/2 {
		return nil
	}
	return events.Refuse(events.Conflict, "without %s the cluster would have no quorum: %s", leaving.Name, cmp.Or(strings.Join(unfit, ", "), "no other controller votes"))
}

func (c *controller) commonVersion(ctx context.Context, view *state.State) int {
	ids := view.Controllers()
	for _, member := range c.replica.Members() {
		ids = append(ids, member.Identity) // some are leaving, but still apply the log
	}
	version := events.ClusterVersion
	for _, info := range c.survey(ctx, ids, false) {
		version = min(version, info.Supports)
	}
	return version
}

// handOver chooses the successor itself, since Raft might choose one that is down.
func (c *controller) handOver() error {
	view := c.replica.View()
	err := errors.New("no other controller is up")
	candidates := slices.DeleteFunc(c.replica.Voters(), func(m replica.Member) bool {
		return m.Identity == c.self || !c.presence.hears(m.Identity) || view.Trust(m.Identity) != nil
	})
	slices.SortFunc(candidates, func(a, b replica.Member) int {
		return cmp.Compare(c.presence.applied(b.Identity), c.presence.applied(a.Identity))
	})
	for _, candidate := range candidates {
		if err = c.replica.HandOver(candidate); err == nil {
			break
		}
	}
	return err
}
