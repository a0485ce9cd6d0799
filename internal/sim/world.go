package sim

import (
	"cmp"
	"time"

	"github.com/google/btree"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// World is a Cluster with nodes that run its tasks. A task runs for as long as
// RunTime says and exits 0; one that is preempted uses all of its grace.
type World struct {
	*Cluster
	RunTime func(app events.AppID, task int) time.Duration
	OnStart func(app events.AppID, task int)

	seen   *state.State
	ending *btree.BTreeG[ending]
}

type ending struct {
	at        time.Duration
	container events.ContainerID
}

// NewWorld takes over the nodes of a cluster.
func NewWorld(c *Cluster, runTime func(app events.AppID, task int) time.Duration) *World {
	return &World{Cluster: c, RunTime: runTime, seen: c.View(), ending: btree.NewG(16, func(a, b ending) bool {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.container, b.container)) < 0
	})}
}

// Idle reports whether no task is running.
func (w *World) Idle() bool {
	w.notice()
	return w.View().LiveContainers() == 0
}

// Next returns when something next happens by itself, or state.Never.
func (w *World) Next() time.Duration {
	w.notice()
	next := state.Never
	if first, found := w.ending.Min(); found {
		next = first.at
	}
	if deadline, found := w.View().Due(state.Never); found {
		next = min(next, deadline.At)
	}
	// Reviews come several times a second, and a trace may span months. So after
	// each change only two are waited for: the next, and the first that could reserve.
	if wake, changed := w.leader.Wake(), w.View().Stamp.Now; wake != state.Never {
		if starved := changed + w.View().Config.ReserveAfter; w.now == changed {
			next = min(next, wake)
		} else if w.now < starved {
			next = min(next, max(wake, starved))
		}
	}
	return max(next, w.now)
}

// RunUntil lets time pass.
func (w *World) RunUntil(end time.Duration) {
	for next := w.Next(); next <= end; next = w.Next() {
		w.Advance(next - w.now)
		w.finishDue()
	}
	w.Advance(end - w.now)
	w.notice()
}

// notice schedules the end of each container that has started or been told to stop.
func (w *World) notice() {
	view := w.View()
	for id := range view.Containers.Changed(&w.seen.Containers) {
		c, before := view.Containers.Get(id), w.seen.Containers.Get(id)
		if c == nil || !c.Launched || c.Phase == events.Ended {
			continue
		}
		if app := view.Requests.Get(c.Request).App; before == nil || !before.Launched {
			if w.ending.ReplaceOrInsert(ending{w.now + w.RunTime(app, int(c.Index)), id}); w.OnStart != nil {
				w.OnStart(app, int(c.Index))
			}
		}
		if c.Stopping() && (before == nil || !before.Stopping()) {
			stop := ending{w.now, id}
			if c.Cause == events.CausePreempted {
				stop.at += view.Config.Grace
			}
			w.ending.ReplaceOrInsert(stop)
		}
	}
	w.seen = view
}

func (w *World) finishDue() {
	for first, found := w.ending.Min(); found && first.at <= w.now; first, found = w.ending.Min() {
		w.ending.DeleteMin()
		if c := w.View().Containers.Get(first.container); c != nil && c.Phase != events.Ended {
			node := events.Identity{Role: events.RoleNode, Name: w.View().NodeName(c.Node)}
			report := &events.Report{Instance: w.View().Node(c.Node).Agent.Instance, Exits: []events.Exit{{Container: first.container, Cause: events.CauseExited}}}
			if err := w.Call(node, report, nil); err != nil {
				panic("a node's report was refused: " + err.Error())
			}
		}
	}
}
