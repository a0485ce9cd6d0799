package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// App describes an application.
func App(id events.AppID, app *state.App) events.AppInfo {
	return events.AppInfo{
		ID: id, Name: app.Job.Name, User: app.User, Queue: app.Queue, Priority: app.Priority, Kind: app.Job.Kind,
		State: app.State, Attempt: app.Attempt, Tasks: app.Tasks, ExitCode: app.ExitCode, Message: app.Message,
		Submitted: app.Submitted, Started: app.Started, Finished: app.Finished, Changed: app.Changed,
	}
}

func apps(view *state.State, q *events.ListApps) events.Page[events.AppInfo] {
	return page(view.Apps.From(events.AppID(q.After)+1), func(id events.AppID, app *state.App) (events.AppInfo, int) {
		if !q.All && app.State.Final() {
			return events.AppInfo{}, 0
		}
		info := App(id, app)
		return info, 250 + len(info.Name) + len(info.User) + len(info.Queue) + len(info.Message)
	})
}
