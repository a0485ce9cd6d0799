package history

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// narrator puts one entry into words. It quotes no command, environment, secret or digest.
type narrator struct {
	Step
	notes []note
}

// describe returns what people did, then what followed, then what was placed as a result.
func describe(step Step) []note {
	n := &narrator{Step: step, notes: make([]note, 0, len(step.Entry.Events))}
	for i := range step.Entry.Events {
		event := &step.Entry.Events[i]
		n.appCommand(event)
		n.adminCommand(event.From.Name, event.What.Body)
		n.accessCommand(event.From.Name, event.What.Body)
	}
	n.changedNodes()
	n.failedContainers()
	n.endedApps()
	n.preemptions()
	n.placements()
	return n.notes
}

func (n *narrator) say(about note, format string, args ...any) {
	about.Text = events.OneLine(fmt.Sprintf(format, args...))
	n.add(about)
}

func (n *narrator) add(about note) {
	if app := n.After.Apps.Get(about.App); app != nil {
		about.Owner = app.User
	}
	n.notes = append(n.notes, about)
}

func (n *narrator) appCommand(event *events.Event) {
	if event.Ticket.Session == 0 {
		return
	}
	// The receipt says which application was meant by "last", or was made.
	session, _ := n.After.Sessions.Get(state.Session{Caller: event.From, ID: event.Ticket.Session})
	id, by := session.Receipt.App, event.From.Name
	app, earlier := n.After.Apps.Get(id), n.Before.Apps.Get(id)
	if app == nil {
		return
	}
	switch body := event.What.Body.(type) {
	case *events.Submit:
		if earlier == nil {
			n.say(note{Kind: events.KindSubmit, By: by, App: id}, "%s submitted %s to queue %s", by, title(id, app), app.Queue)
		}
	case *events.Kill:
		if earlier == nil || !earlier.State.Final() {
			n.say(note{Kind: events.KindKill, By: by, App: id}, "%s killed %s", by, title(id, app))
		}
	case *events.Rerun:
		n.say(note{Kind: events.KindSubmit, By: by, App: id}, "%s reran %s", by, title(id, app))
	case *events.Move:
		if body.Queue != "" {
			n.say(note{Kind: events.KindMove, By: by, App: id}, "%s moved %s to queue %s", by, title(id, app), app.Queue)
		}
		if body.Priority != nil {
			n.say(note{Kind: events.KindMove, By: by, App: id}, "%s gave %s priority %d", by, title(id, app), app.Priority)
		}
	}
}

func (n *narrator) adminCommand(by string, body events.Body) {
	about := func(kind, node string) note { return note{Kind: kind, By: by, Node: node} }
	switch body := body.(type) {
	case *events.Configure:
		if !bytes.Equal(events.Encode(&n.Before.Config.File), events.Encode(&body.Config)) || !maps.Equal(labels(n.Before), labels(n.After)) {
			n.say(about(events.KindConfig, ""), "%s applied a cluster file", by)
		}
	case *events.Upgrade:
		n.say(note{Kind: events.KindConfig}, "the cluster's version rose to %d", body.Version)
	case *events.AddLabels:
		n.say(about(events.KindLabel, ""), "%s added label %s", by, strings.Join(slices.Sorted(maps.Keys(body.Labels)), ", "))
	case *events.RemoveLabels:
		n.say(about(events.KindLabel, ""), "%s removed label %s", by, strings.Join(body.Labels, ", "))
	case *events.SetLabels:
		for _, node := range slices.Sorted(maps.Keys(body.ByNode)) {
			if label := body.ByNode[node]; label == "" {
				n.say(about(events.KindLabel, node), "%s cleared the label of node %s", by, node)
			} else {
				n.say(about(events.KindLabel, node), "%s gave node %s label %s", by, node, label)
			}
		}
	case *events.SetAttributes:
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(body.Attributes)) {
			pairs = append(pairs, key+"="+body.Attributes[key])
		}
		n.say(about(events.KindLabel, body.Node), "%s set %s on node %s", by, strings.Join(pairs, ","), body.Node)
	case *events.MarkDevices:
		mark := "sound"
		if body.Faulty {
			mark = "faulty"
		}
		n.say(about(events.KindNode, body.Node), "%s marked GPU %s of node %s %s", by, strings.Trim(fmt.Sprint(body.Devices), "[]"), body.Node, mark)
	case *events.Drain:
		deadline := ""
		if body.Deadline != nil {
			deadline = fmt.Sprint(", with a deadline of ", *body.Deadline)
		}
		n.say(about(events.KindDrain, body.Node), "%s began to drain node %s%s", by, body.Node, deadline)
	case *events.Resume:
		n.say(about(events.KindDrain, body.Node), "%s resumed node %s", by, body.Node)
	}
}

func (n *narrator) accessCommand(by string, body events.Body) {
	about := note{Kind: events.KindAccess, By: by}
	switch body := body.(type) {
	case *events.Invite:
		n.say(about, "%s invited %s", by, party(body.Role, body.Name))
	case *events.Enrol:
		token, _ := n.Before.Token(body.Digest)
		about.By = cmp.Or(token.Name, body.Name)
		if joined, _ := n.After.Party(body.Kind, about.By); joined.Identity.Generation == n.After.Index {
			n.say(about, "%s joined with a token", joined.Identity)
		}
	case *events.Revoke:
		n.say(about, "%s revoked %s", by, party(body.Kind, body.Name))
	case *events.RevokeToken:
		token, _ := n.Before.Token(body.ID)
		n.say(about, "%s withdrew the invitation of %s", by, party(token.Role, token.Name))
	}
}

// labels says of each whether it is shared.
func labels(view *state.State) map[string]bool {
	shared := map[string]bool{}
	for _, partition := range view.Partitions() {
		shared[partition.Label] = partition.Shared
	}
	return shared
}

func party(role events.Role, name string) string {
	if name == "" {
		return "any " + string(role)
	}
	return string(role) + " " + name
}

func title(id events.AppID, app *state.App) string {
	if app.Job.Name == "" {
		return fmt.Sprint("application ", id)
	}
	return fmt.Sprintf("application %d (%s)", id, app.Job.Name)
}
