package report

import (
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// maxRehearsed bounds the plans of a dry run, which is half a million containers.
const maxRehearsed = 25

// dryRun submits a job to a fork of the state and runs the scheduler on it.
func dryRun(view *state.State, caller events.Identity, job events.Job) (preview events.Preview, err error) {
	job.Secrets = nil // the FSM takes them only sealed, and they decide nothing
	if earlier, found := view.AppKeys.Get(state.AppKey{User: caller.Name, Key: job.Key}); found {
		preview.Existing, job.Key = earlier.App, ""
	}
	machine := fsm.Resume(view)
	receipt, err := machine.Apply(events.Event{From: caller, What: events.Tagged{Body: &events.Submit{Job: job}}})
	if err != nil {
		return preview, err
	}
	after, err := rehearse(machine)
	if err != nil {
		return preview, err
	}
	app := after.Apps.Get(receipt.App)
	for i, stage := range job.Stages {
		resolution, err := fsm.ResolveStage(view, app.Queue, app.User, &job, i)
		if err != nil {
			return preview, err
		}
		preview.Stages = append(preview.Stages, events.StagePreview{
			Name: stage.Name, Count: stage.Count, Starting: after.Requests.Get(app.Stages + events.RequestID(i)).Live.Len,
			Resources: view.Config.Catalog.Name(resolution.Shape.Size), Sources: sources(view.Config.Catalog, stage.Profile, &resolution),
		})
		preview.Resources = preview.Stages[0].Resources
	}
	preview.Queue = app.Queue
	explanation, err := why(after, caller, receipt.App)
	preview.StartsNow, preview.Notes, preview.Waits = app.Tasks.Live > 0, receipt.Notes, explanation.Waits
	return preview, err
}

func rehearse(machine *fsm.Machine) (*state.State, error) {
	planner := scheduler.New()
	for round := 0; round == 0 || planner.Behind() && round < maxRehearsed; round++ {
		for _, place := range planner.Plan(machine.View()) {
			if _, err := machine.Apply(events.Decide(&place)); err != nil {
				return nil, err
			}
		}
	}
	return machine.View(), nil
}

func sources(catalog resources.Catalog, profile string, r *fsm.Resolution) (list []events.Source) {
	for slot, t := range catalog {
		asked, got := r.Asked[slot], r.Shape.Size[slot]
		source := events.Source{Type: t.Name, Amount: t.Unit.Format(got), From: "default"}
		switch {
		case r.Given.Given[slot]:
			source.From = "given"
		case got == 0:
			continue
		case r.Profile.Given[slot]:
			source.From = "profile " + profile
		}
		switch was := t.Unit.Format(asked); {
		case got < asked:
			source.Change = "capped from " + was
		case got > asked && asked < t.Min:
			source.Change = fmt.Sprintf("raised from %s for the minimum of %s", was, t.Unit.Format(t.Min))
		case got > asked:
			source.Change = fmt.Sprintf("rounded up from %s for the step of %s", was, t.Unit.Format(t.Step))
		}
		list = append(list, source)
	}
	return list
}
