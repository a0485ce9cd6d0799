package fsm

import (
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// launchTasks gives new containers their tasks, reruns first.
func (m *Machine) launchTasks(id events.RequestID, first events.ContainerID, count int) {
	request := m.s.Requests.Edit(id)
	task, rerun := state.Rerun{}, true
	for i := range events.ContainerID(count) {
		if rerun {
			task, rerun = m.takeRerun(id)
		}
		if !rerun {
			task = state.Rerun{Index: request.NextIndex}
			request.NextIndex++
		}
		c := m.s.Containers.Edit(first + i)
		c.Index, c.Failures = int32(task.Index), int16(task.Failures)
		m.launch(c)
		m.s.Mix(uint64(task.Index), uint64(task.Failures))
	}
}

func (m *Machine) takeRerun(id events.RequestID) (state.Rerun, bool) {
	rerun, _ := m.s.Reruns.First(state.Rerun{Request: id})
	if rerun.Request != id {
		return state.Rerun{}, false
	}
	m.s.Reruns.Delete(rerun)
	return rerun, true
}

// taskEnded reruns a task or counts it. One task's failure does not stop the
// others; the job ends when all have had their tries.
func (m *Machine) taskEnded(c *state.Container, exit events.Exit) {
	request, stage := m.s.Requests.Edit(c.Request), m.s.Stage(c.Request)
	app := m.s.EditApp(request.App)
	switch {
	case exit.Cause == events.CauseExited && exit.Code == 0:
		request.Succeeded++
		app.Tasks.Succeeded++
	case exit.Cause.Blameless():
		m.rerun(c, int(c.Failures))
	case int(c.Failures) < stage.Retries:
		m.rerun(c, int(c.Failures)+1)
	default:
		request.Failed++
		if app.Tasks.Failed++; app.Tasks.Failed == 1 {
			app.ExitCode, app.Message = max(exit.Code, 1), m.describeFailure(c, exit)
		}
	}
	if request.Failed == 1 || request.Succeeded == stage.Count {
		m.openStages(request.App)
	}
	switch {
	case app.Tasks.Succeeded+app.Tasks.Failed+app.Tasks.Skipped < app.Tasks.Total:
	case app.Tasks.Failed > 0:
		m.conclude(request.App, events.AppFailed, app.Message, events.CauseAppEnded)
	default:
		m.conclude(request.App, events.AppSucceeded, "", events.CauseAppEnded)
	}
}

func (m *Machine) rerun(c *state.Container, failures int) {
	request := m.s.Requests.Get(c.Request)
	m.s.Reruns.Put(state.Rerun{Request: c.Request, Index: int(c.Index), Failures: failures})
	m.s.SetWant(c.Request, request.Want+1)
	if m.s.Apps.Get(request.App).Job.Kind == events.Managed {
		m.nextAttempt(request.App)
	}
}

func (m *Machine) describeFailure(c *state.Container, exit events.Exit) string {
	text := fmt.Sprintf("task %d", c.Index)
	if title := m.s.Stage(c.Request).Title(); title != "" {
		text += " of " + title
	}
	text += fmt.Sprintf(" failed on %s with exit code %d", m.s.NodeName(c.Node), exit.Code)
	if exit.Detail != "" {
		text += ": " + exit.Detail
	}
	return events.Clip(text)
}
