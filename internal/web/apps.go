package web

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/jobspec"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/internal/yamlfile"
	"github.com/weft/weft/state"
)

type appFilter struct {
	When
	Paging
	Search string   `query:"search" doc:"The id, or part of the name, user or queue, in any letter case."`
	States []string `query:"state" enum:"pending,running,succeeded,failed,killed"`
	User   string   `query:"user"`
	Queue  string   `query:"queue" doc:"With those under it."`
}

func (f *appFilter) passes(id events.AppID, app *state.App) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), f.Search) }
	return (f.After == 0 || uint64(id) < f.After) && (len(f.States) == 0 || slices.Contains(f.States, string(app.State))) &&
		(f.User == "" || f.User == app.User) && (f.Queue == "" || strings.HasPrefix(app.Queue+".", f.Queue+".")) &&
		(f.Search == "" || has(app.Job.Name) || has(app.User) || has(app.Queue) || f.Search == fmt.Sprint(id))
}

func (v *visit) apps(in *appFilter) (List[events.AppInfo], error) {
	view, _, err := v.ViewAt(v.ctx, wall(in.At))
	if err != nil {
		return List[events.AppInfo]{}, err
	}
	in.Search = strings.ToLower(strings.TrimSpace(in.Search))
	var ids []events.AppID
	for id, app := range view.Apps.All() {
		if in.passes(id, app) {
			ids = append(ids, id)
		}
	}
	return gather(in.Limit, func(yield func(uint64, events.AppInfo) bool) {
		for _, id := range slices.Backward(ids) {
			if !yield(uint64(id), report.App(id, view.Apps.Get(id))) {
				return
			}
		}
	}), nil
}

// OneApp names an application.
type OneApp struct {
	ID events.AppID `path:"id" minimum:"1"`
}

type appAt struct {
	OneApp
	When
}

// Questions about one application go to the leader, which also finds those that only the history has.

func (v *visit) app(in *appAt) (info events.AppInfo, err error) {
	err = v.Ask(v.ctx, v.caller, wall(in.At), &events.Watch{App: in.ID}, &info)
	return info, err
}

func (v *visit) why(in *appAt) (explanation events.Explanation, err error) {
	err = v.Ask(v.ctx, v.caller, wall(in.At), &events.Why{App: in.ID}, &explanation)
	return explanation.Listed(), err
}

// Accepted says which application a command was about.
type Accepted struct {
	ID    events.AppID `json:"id"`
	Notes []string     `json:"notes,omitempty"`
}

func (v *visit) command(body events.Body) (Accepted, error) {
	var receipt events.Receipt
	err := v.Ask(v.ctx, v.caller, 0, body, &receipt)
	return Accepted{receipt.App, receipt.Notes}, err
}

func (v *visit) kill(in *OneApp) (Accepted, error) { return v.command(&events.Kill{App: in.ID}) }

func (v *visit) submit(in *struct {
	RawBody []byte `contentType:"application/yaml" doc:"A job file, in JSON or YAML. Give it a key, so that it is safe to repeat."`
}) (Accepted, error) {
	var spec jobspec.Job
	var job events.Job
	err := yamlfile.Read(bytes.NewReader(in.RawBody), &spec)
	if err == nil && len(spec.Files)+len(spec.Secrets) > 0 {
		return Accepted{}, events.Refuse(events.Invalid, "files and secrets are read on the submitter's machine; submit such a job with weft or the Go client")
	}
	if err == nil {
		job, err = spec.Build()
	}
	if err != nil {
		return Accepted{}, events.Refuse(events.Invalid, "%v", err)
	}
	return v.command(&events.Submit{Job: job})
}
