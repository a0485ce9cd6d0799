package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// maxWaits bounds an explanation, each part of which looks at every node.
const maxWaits = 20

func why(view *state.State, caller events.Identity, id events.AppID) (events.Explanation, error) {
	id, app, err := view.FindApp(caller, id)
	if err != nil {
		return events.Explanation{}, err
	}
	e := events.Explanation{App: id, State: app.State, Message: app.Message, Tasks: app.Tasks}
	for _, requestID := range view.RequestsOf(id) {
		request := view.Requests.Get(requestID)
		switch {
		case app.State.Final() || request.Want == 0 && request.Gate != state.GateClosed:
		case len(e.Waits) == maxWaits:
			e.Omitted++
		default:
			e.Waits = append(e.Waits, explain(view, requestID))
		}
	}
	if app.Job.Kind == events.PlainJob {
		slices.Reverse(e.Waits) // into the order of the stages
	}
	return e, nil
}

func explain(view *state.State, id events.RequestID) (wait events.Wait) {
	request, stage := view.Requests.Get(id), view.Stage(id)
	if request.Gate == state.GateClosed {
		wait = events.Wait{
			Count: stage.Count, Resources: view.Config.Catalog.Name(request.Shape.Size), Nodes: view.NodeCount(),
			Blockers: []events.Blocker{earlierStages(view, view.Apps.Get(request.App), stage)},
		}
	} else {
		wait = scheduler.Explain(view, id)
	}
	if wait.Request = (&events.Ask{ID: request.Ask}).Title(); stage != nil {
		wait.Request = stage.Title()
	}
	return wait
}

func earlierStages(view *state.State, app *state.App, stage *events.Stage) events.Blocker {
	var unfinished []string
	for _, name := range stage.After {
		i := app.Job.StageNamed(name)
		if done, count := view.Requests.Get(app.Stages+events.RequestID(i)).Succeeded, app.Job.Stages[i].Count; done < count {
			unfinished = append(unfinished, fmt.Sprintf("%s (%d of %d tasks done)", name, done, count))
		}
	}
	return events.Blocker{Rule: "after", Detail: events.Clip("comes after stage " + strings.Join(unfinished, ", "))}
}
