package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func containers(view *state.State, caller events.Identity, q *events.ListContainers) (any, error) {
	first := events.ContainerID(q.After) + 1
	if q.App != 0 {
		_, app, err := view.FindApp(caller, q.App)
		if err != nil {
			return nil, err
		}
		first = max(first, app.FirstContainer)
	}
	node := view.NodeNamed(q.Node)
	if node == 0 && q.Node != "" {
		return nil, events.Refuse(events.NotFound, "there is no node %.64q", q.Node)
	}
	// Neighbours mostly share a request, so its part is described once for them.
	var current events.RequestID
	var shared events.ContainerInfo
	return page(view.Containers.From(first), func(id events.ContainerID, c *state.Container) (events.ContainerInfo, int) {
		if !q.All && c.Phase == events.Ended || node != 0 && c.Node != node {
			return events.ContainerInfo{}, 0
		}
		size := 64
		if c.Request != current {
			if q.App != 0 && view.Requests.Get(c.Request).App != q.App {
				return events.ContainerInfo{}, 0
			}
			current, shared = c.Request, describeRequest(view, c.Request)
			size += len(shared.Stage) + namedBytes(shared.Resources)
		}
		info := describeContainer(view, shared, id, c)
		return info, size + len(info.Node)
	}), nil
}

func describeRequest(view *state.State, id events.RequestID) events.ContainerInfo {
	request := view.Requests.Get(id)
	shared := events.ContainerInfo{App: request.App, Resources: view.Config.Catalog.Name(request.Shape.Size)}
	if stage := view.Stage(id); stage != nil {
		shared.Stage = stage.Name
	}
	return shared
}

// describeContainer adds to the description of its request.
func describeContainer(view *state.State, info events.ContainerInfo, id events.ContainerID, c *state.Container) events.ContainerInfo {
	info.ID, info.Index, info.Node, info.State = id, int(c.Index), view.NodeName(c.Node), c.Phase
	info.Cause, info.Granted, info.Ended = c.Cause, c.Granted, c.Ended
	info.PreemptedBy, info.GPUs = c.PreemptedBy, events.DeviceList(c.Devices)
	if c.ExitCode != events.NoExitCode {
		info.ExitCode = new(int(c.ExitCode))
	}
	return info
}

func namedBytes(named resources.Named) (size int) {
	for _, q := range named {
		size += 40 + len(q.Name)
	}
	return size
}
