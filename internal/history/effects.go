package history

import (
	"fmt"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (n *narrator) changedNodes() {
	for id := range n.After.ChangedNodes(n.Before) {
		now := n.After.Node(id)
		about, capacity := note{Kind: events.KindNode, Node: now.Name}, n.After.Config.Catalog.Name(now.Declared)
		if !n.Before.HasNode(id) {
			n.say(about, "node %s joined rack %s with %v", now.Name, now.Agent.Rack, capacity)
			continue
		}
		switch was := n.Before.Node(id); {
		case was.State != now.State && now.Active():
			n.say(about, "node %s is active again, with %v", now.Name, capacity)
		case was.State != now.State && now.State == events.NodeIsUnhealthy:
			n.say(about, "node %s is unhealthy: %s", now.Name, now.Agent.Unhealthy)
		case was.State != now.State:
			n.say(about, "node %s is %s", now.Name, now.State)
		case was.Declared != now.Declared:
			n.say(about, "node %s now has %v", now.Name, capacity)
		case now.Holds&^was.Holds&state.HoldSilent != 0:
			n.say(about, "node %s has gone silent", now.Name)
		case was.Holds&^now.Holds&state.HoldSilent != 0:
			n.say(about, "node %s is heard again", now.Name)
		}
	}
}

var badEnds = [256]string{
	events.CauseLaunchFailed: "could not be started",
	events.CauseInterrupted:  "got interrupted",
	events.CauseNodeLost:     "got lost",
	events.CauseExpired:      "expired unstarted",
	events.CauseOutOfMemory:  "ran out of memory",
	events.CauseTimedOut:     "ran out of time",
	events.CauseGangEnded:    "stopped with the gang",
	events.CauseDrained:      "met the drain's deadline",
}

func (n *narrator) failedContainers() {
	var failed batches
	// The list of ended containers grows at its tail, so this costs no more than what ended.
	var ended []events.ContainerID
	for id := n.After.Ended.Tail; id != 0 && id != n.Before.Ended.Tail; {
		c := n.After.Containers.Get(id)
		if c.Ended != n.After.Stamp.Wall { // the old tail has been dropped
			break
		}
		if badEnds[c.Cause] != "" || c.Cause == events.CauseExited && c.ExitCode != 0 {
			if was := n.Before.Containers.Get(id); was == nil || was.Phase != events.Ended {
				ended = append(ended, id)
			}
		}
		id = c.Prev[state.ByNode]
	}
	for _, id := range slices.Backward(ended) {
		c := n.After.Containers.Get(id)
		f := fate{app: n.After.Requests.Get(c.Request).App, cause: c.Cause}
		if c.Cause == events.CauseExited {
			f.exitCode = c.ExitCode
		}
		failed.add(f, id, c.Node)
	}
	n.tell(events.KindFail, &failed, func(f fate) string {
		if f.cause == events.CauseExited {
			return fmt.Sprint("exited with code ", f.exitCode)
		}
		return badEnds[f.cause]
	})
}

func (n *narrator) endedApps() {
	for id := range n.After.Apps.Changed(&n.Before.Apps) {
		app, was := n.After.Apps.Get(id), n.Before.Apps.Get(id)
		if app == nil || !app.State.Final() || was != nil && was.State.Final() {
			continue
		}
		outcome := string(app.State)
		if app.State == events.AppKilled {
			outcome = "ended as killed"
		} else if app.State == events.AppFailed && app.Message != "" {
			outcome += ": " + app.Message
		}
		n.say(note{Kind: events.KindEnd, App: id}, "%s %s", title(id, app), outcome)
	}
}

func (n *narrator) preemptions() {
	var preempted batches
	for _, event := range n.Entry.Events {
		if reserve, ok := event.What.Body.(*events.Reserve); ok {
			for _, id := range reserve.Victims {
				if c := n.After.Containers.Get(id); c != nil {
					preempted.add(fate{app: n.After.Requests.Get(c.Request).App, preemptedBy: c.PreemptedBy}, id, c.Node)
				}
			}
		}
	}
	n.tell(events.KindPreempt, &preempted, func(f fate) string { return fmt.Sprint("preempted for application ", f.preemptedBy) })
}

func (n *narrator) placements() {
	var placed batches
	next := n.Before.LastContainer + 1
	for _, event := range n.Entry.Events {
		if p, ok := event.What.Body.(*events.Placement); ok {
			if request := n.After.Requests.Get(p.Request); request != nil {
				placed.add(fate{app: request.App}, next, p.Nodes...)
			}
			next += events.ContainerID(len(p.Nodes))
		}
	}
	n.tell(events.KindPlace, &placed, func(fate) string { return "placed" })
}
