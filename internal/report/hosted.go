package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func hosted(view *state.State, node string, q *events.ListHosted) (result events.Hosted) {
	for _, id := range q.Apps {
		if app := view.Apps.Get(id); view.Forgotten(id) || app != nil && app.Retired != 0 {
			result.Ended = append(result.Ended, id)
		}
	}
	for _, id := range q.Containers[:min(len(q.Containers), 1000)] {
		if c := view.Containers.Get(id); c != nil && view.NodeName(c.Node) == node {
			result.Containers = append(result.Containers, describeContainer(view, describeRequest(view, c.Request), id, c))
		}
	}
	return result
}
