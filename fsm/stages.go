package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// openStages opens each stage whose earlier stages have succeeded, and skips
// each that comes after one that cannot.
func (m *Machine) openStages(id events.AppID) {
	app := m.s.EditApp(id)
	for again := true; again; {
		again = false
		for i, stage := range app.Job.Stages {
			request := app.Stages + events.RequestID(i)
			if m.s.Requests.Get(request).Gate != state.GateClosed {
				continue
			}
			gate := m.gate(app, &stage)
			m.s.Requests.Edit(request).Gate = gate
			switch gate {
			case state.GateOpen:
				m.openStage(request)
			case state.GateSkipped:
				app.Tasks.Skipped += stage.Count - m.s.Requests.Get(request).Succeeded
				again = true
			}
		}
	}
}

// openStage has the tasks of a stage that have not succeeded wait for containers.
func (m *Machine) openStage(id events.RequestID) {
	request, count := m.s.Requests.Get(id), m.s.Stage(id).Count
	switch {
	case request.Succeeded == count:
	case request.Shape.Gang:
		m.gather(id)
	default:
		m.s.SetWant(id, count-request.Succeeded)
	}
}

func (m *Machine) gate(app *state.App, stage *events.Stage) state.Gate {
	gate := state.GateOpen
	for _, name := range stage.After {
		i := app.Job.StageNamed(name)
		switch earlier := m.s.Requests.Get(app.Stages + events.RequestID(i)); {
		case earlier.Failed > 0 || earlier.Gate == state.GateSkipped:
			return state.GateSkipped
		case earlier.Succeeded < app.Job.Stages[i].Count:
			gate = state.GateClosed
		}
	}
	return gate
}
