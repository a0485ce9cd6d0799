package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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
		case app.State.Final() || request.Want+request.Resting == 0 && request.Gate != state.GateClosed && request.Gang.Ending == state.GangIntact:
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
	if blocker := before(view, id); blocker.Rule != "" {
		wait = events.Wait{
			Count: cmp.Or(request.Want, request.Resting), Resources: view.Config.Catalog.Name(request.Shape.Size),
			Nodes: view.NodeCount(), Held: true, Blockers: []events.Blocker{blocker},
		}
		if wait.Count == 0 {
			wait.Count = stage.Count - request.Succeeded
		}
	} else if wait = scheduler.Explain(view, id); request.Resting > 0 {
		wait.Notes = append(wait.Notes, backoff(view, id))
	}
	if wait.Request = (&events.Ask{ID: request.Ask}).Title(); stage != nil {
		wait.Request = stage.Title()
	}
	return wait
}

// before returns what keeps a request from even waiting for nodes, if anything does.
func before(view *state.State, id events.RequestID) events.Blocker {
	request := view.Requests.Get(id)
	switch app := view.Apps.Get(request.App); {
	case app.Admission == state.AwaitingApps:
		var unfinished []string
		for _, earlier := range app.Job.After {
			if other := view.Apps.Get(earlier); other != nil && !other.State.Final() {
				unfinished = append(unfinished, fmt.Sprintf("%d (%s)", earlier, other.State))
			}
		}
		return events.Blocker{Rule: "after", Detail: events.Clip("comes after application " + strings.Join(unfinished, ", "))}
	case app.Admission == state.AwaitingTurn:
		return events.Blocker{Rule: "running_limit", Detail: view.RunningLimit(app.Queue, app.User) + ", and is at that limit"}
	case request.Gate == state.GateClosed:
		return earlierStages(view, app, view.Stage(id))
	case request.Gang.Ending != state.GangIntact:
		return events.Blocker{Rule: "gang", Detail: fmt.Sprintf("the gang has ended, and %d of its members are still stopping", request.Live.Len)}
	case request.Want == 0:
		return events.Blocker{Rule: "backoff", Detail: backoff(view, id)}
	}
	return events.Blocker{}
}

func backoff(view *state.State, id events.RequestID) string {
	next, _ := view.Reruns.First(state.Rerun{Request: id, At: 1})
	return fmt.Sprintf("%d failed and wait out a back-off; the next is retried in %v", view.Requests.Get(id).Resting, max(next.At-view.Stamp.Now, 0).Round(time.Millisecond))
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
