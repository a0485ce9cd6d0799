package fsm

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// launchTasks gives new containers their tasks, reruns first.
func (m *Machine) launchTasks(id events.RequestID, first events.ContainerID, count int) {
	request := m.s.Requests.Edit(id)
	task, rerun := state.Rerun{}, true
	if request.Shape.Gang {
		m.convene(request, m.s.Containers.Get(first).Node)
	}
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
	if rerun.Request != id || rerun.At != 0 {
		return state.Rerun{}, false
	}
	m.s.Reruns.Delete(rerun)
	return rerun, true
}

// takeReruns removes and returns all of a stage's, due or not.
func (m *Machine) takeReruns(id events.RequestID) (reruns []state.Rerun) {
	for rerun := range m.s.Reruns.From(state.Rerun{Request: id}) {
		if rerun.Request != id {
			break
		}
		reruns = append(reruns, rerun)
	}
	for _, rerun := range reruns {
		m.s.Reruns.Delete(rerun)
	}
	return reruns
}

func succeeded(exit events.Exit) bool { return exit.Cause == events.CauseExited && exit.Code == 0 }

// taskEnded reruns a task or counts it. One task's failure does not stop the
// others; the job ends when all have had their tries.
func (m *Machine) taskEnded(c *state.Container, exit events.Exit) {
	request, stage := m.s.Requests.Edit(c.Request), m.s.Stage(c.Request)
	app := m.s.EditApp(request.App)
	rerun := state.Rerun{Request: c.Request, Index: int(c.Index), Failures: int(c.Failures)}
	if stage.Forgive > 0 && m.s.Stamp.Now-c.Since >= stage.Forgive {
		rerun.Failures = 0
	}
	if succeeded(exit) && app.Job.Guest != nil {
		exit.Detail = "the master never said that it had finished"
	}
	switch {
	case stage.Gang:
		m.memberEnded(c, exit)
	case succeeded(exit) && app.Job.Guest == nil:
		request.Succeeded++
		app.Tasks.Succeeded++
	case !exit.Cause.Blameless() && rerun.Failures >= stage.Retries:
		m.blame(request.App, max(exit.Code, 1), m.describeFailure(c, exit))
		rerun.At = state.Never
		m.s.Reruns.Put(rerun)
		request.Failed++
		app.Tasks.Failed++
	default:
		m.retry(rerun, 1, !exit.Cause.Blameless())
		if app.Job.Kind == events.Managed {
			m.nextAttempt(request.App)
		}
	}
	m.advance(c.Request)
}

// blame records an application's first failure that is for good.
func (m *Machine) blame(id events.AppID, exitCode int, message string) {
	if app := m.s.EditApp(id); app.Message == "" {
		app.ExitCode, app.Message = exitCode, message
	}
}

// advance opens the stages, or ends the job, that a stage's progress allows.
func (m *Machine) advance(id events.RequestID) {
	request := m.s.Requests.Get(id)
	app := m.s.EditApp(request.App)
	if count := m.s.Stage(id).Count; request.Failed == 1 || request.Failed+request.Succeeded == count {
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

// The back-off before a task's first retry doubles with each further one.
const defaultBackoff, longestBackoff = 250 * time.Millisecond, 5 * time.Minute

// retry has a task, or all of a gang's, wait again. After a failure of its
// own it first waits out a back-off.
func (m *Machine) retry(rerun state.Rerun, tasks int, failed bool) {
	request := m.s.Requests.Edit(rerun.Request)
	var delay time.Duration
	if failed {
		first := *cmp.Or(m.s.Stage(rerun.Request).Backoff, new(defaultBackoff))
		for delay = first; delay > 0 && delay < longestBackoff && delay < first<<min(rerun.Failures, 20); {
			delay = min(2*delay, longestBackoff)
		}
		rerun.Failures++
	}
	rerun.At = m.s.Stamp.Now + delay
	request.Resting += tasks
	m.s.Reruns.Put(rerun)
	if delay == 0 {
		m.endBackoff(rerun)
	} else {
		m.after(delay, state.Deadline{Kind: state.BackoffEnds, ID: uint64(rerun.Request), Count: rerun.Index})
	}
}

func (m *Machine) endBackoff(key state.Rerun) {
	rerun, found := m.s.Reruns.Get(key)
	if !found || m.s.Apps.Get(m.s.Requests.Get(key.Request).App).State.Final() {
		return
	}
	m.s.Reruns.Delete(rerun)
	request := m.s.Requests.Edit(key.Request)
	if request.Shape.Gang {
		request.Resting, request.Gang.Failures = 0, rerun.Failures
		m.gather(key.Request)
		return
	}
	rerun.At = 0
	m.s.Reruns.Put(rerun)
	request.Resting--
	m.s.SetWant(key.Request, request.Want+1)
}

func (m *Machine) describeFailure(c *state.Container, exit events.Exit) string {
	text := fmt.Sprintf("task %d", c.Index)
	if title := m.s.Stage(c.Request).Title(); title != "" {
		text += " of " + title
	}
	text += fmt.Sprintf(" failed on %s with exit code %d", m.s.NodeName(c.Node), exit.Code)
	if exit.Cause == events.CauseTimedOut {
		exit.Detail = fmt.Sprintf("it reached its time limit of %v", m.s.Stage(c.Request).TimeLimit)
	}
	if exit.Detail != "" {
		text += ": " + exit.Detail
	}
	return events.Clip(text)
}
