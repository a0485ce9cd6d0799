package report

import (
	"cmp"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// HeartbeatInterval returns how often nodes must show that they are alive. It
// grows with the cluster, so that heartbeats cost the leader a bounded amount.
func HeartbeatInterval(view *state.State) time.Duration {
	const heartbeatsPerSecond = 2000
	scaled := max(time.Second, time.Duration(view.NodeCount())*time.Second/heartbeatsPerSecond)
	return min(scaled, view.Config.Timeouts.Node/8)
}

// Assignment returns what a node should have. For a node that is not known it
// says only that the agent must register.
func Assignment(view *state.State, id events.NodeID) *events.Assignment {
	a := &events.Assignment{Revision: events.Revision{Epoch: view.Epoch}, Interval: HeartbeatInterval(view), ClusterSize: view.NodeCount()}
	if id == 0 {
		return a
	}
	node, load := view.Node(id), view.Load(id)
	a.Revision.Index, a.Instance, a.Active = load.Revision, node.Agent.Instance, node.State != events.NodeIsLost
	a.Horizon = view.LastContainer + 1
	launches := launches{view: view, places: map[launchKey]int{}}
	for container, c := range view.Walk(load.Live, state.ByNode) {
		switch {
		case !c.Launched:
		case c.Cause == events.CausePreempted && view.Requests.Get(c.Request).IsStage():
			a.Evicting, a.Grace = append(a.Evicting, container), view.Config.Grace
		case c.Stopping():
			a.Stopping = append(a.Stopping, container)
		case c.Phase == events.Running:
			a.Running = append(a.Running, container)
		default:
			a.Starting = append(a.Starting, container)
			launches.add(container, c)
		}
	}
	a.Launches = launches.list
	return a
}

// launches groups containers by command, so that each command is sent once.
type launches struct {
	view   *state.State
	list   []events.Launch
	places map[launchKey]int
	size   int
}

type launchKey struct {
	command *events.Command
	request events.RequestID
}

func (l *launches) add(id events.ContainerID, c *state.Container) {
	if l.size >= pageBytes {
		return
	}
	request := l.view.Requests.Get(c.Request)
	app := l.view.Apps.Get(request.App)
	launch := events.Launch{App: request.App, User: app.User, Size: request.Shape.Size, Files: app.Job.Files, Sealed: app.Job.Sealed}
	var command *events.Command
	if stage := l.view.Stage(c.Request); stage != nil {
		command, launch.Stage, launch.Count = &stage.Command, stage.Name, stage.Count
		if stage.Gang {
			head := l.view.Node(request.Gang.Head)
			launch.Rendezvous = events.Rendezvous{Host: cmp.Or(head.Agent.Address, events.Host(head.Name)), Port: request.Gang.Port, Restarts: request.Gang.Failures}
		}
		if app.Job.Kind == events.Managed {
			launch.MasterAttempt = app.Attempt
			l.size += 2048 // its credential
		}
	} else if started := l.view.Commands.Get(id); started != nil {
		command = *started
	}
	place, known := l.places[launchKey{command, c.Request}]
	if !known {
		if place = len(l.list); command != nil {
			launch.Command = *command
		}
		if guest := app.Job.Guest; guest != nil && (command == nil || request.IsStage()) {
			launch.Guest = &events.GuestLaunch{Attempt: app.Attempt, Created: l.view.Created, Submitted: app.Submitted}
			if request.IsStage() {
				launch.Guest.Master = guest.Launch
			}
		}
		l.places[launchKey{command, c.Request}] = place
		l.list = append(l.list, launch)
		l.size += len(events.Encode(&launch))
	}
	l.list[place].Tasks = append(l.list[place].Tasks, events.Task{Container: id, Index: int(c.Index), Devices: c.Devices})
	l.size += 50
}
