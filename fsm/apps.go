package fsm

import (
	"cmp"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) submit(caller events.Identity, job *events.Job, id events.AppID) (events.AppID, error) {
	if id != 0 {
		if repeat, err := m.checkClaim(caller, id); repeat || err != nil {
			return id, err
		}
	}
	if len(job.Secrets) > 0 {
		return 0, events.Refuse(events.Internal, "the job's secrets have not been sealed")
	}
	key := state.AppKey{User: caller.Name, Key: job.Key}
	if earlier, found := m.s.AppKeys.Get(key); found {
		return earlier.App, nil
	}
	if err := m.checkBacklog(caller.Name); err != nil {
		return 0, err
	}
	queue, err := QueueFor(m.s, caller, job.Queue)
	if err != nil {
		return 0, err
	}
	for _, earlier := range job.After {
		if _, _, err := m.s.FindApp(caller, earlier); err != nil || earlier == 0 {
			return 0, cmp.Or(err, error(events.Refuse(events.Invalid, "a job cannot come after application 0")))
		}
	}
	if err := m.checkEarlier(job); err != nil {
		return 0, err
	}
	shapes := make([]*state.Shape, len(job.Stages))
	for i := range job.Stages {
		resolution, err := ResolveStage(m.s, queue, caller.Name, job, i)
		if err != nil {
			return 0, err
		}
		shapes[i] = resolution.Shape
		m.note(job.Stages[i].Title(), resolution.Notes...)
	}

	if m.dropClaim(id); id == 0 {
		m.s.LastApp++
		id = m.s.LastApp
	}
	app := m.s.EditApp(id)
	app.User, app.Queue, app.Priority, app.Job, app.Submitted = caller.Name, queue, job.Priority, job, m.s.Stamp.Wall
	app.State, app.Attempt, app.Stages = events.AppPending, 1, m.s.LastRequest+1
	app.FirstContainer, app.Avoid = m.s.LastContainer+1, amended(nil, job.Avoid, nil)
	m.s.UserApps.Put(state.UserApp{User: caller.Name, App: id})
	if key.App = id; job.Key != "" {
		m.s.AppKeys.Put(key)
	}
	for i, shape := range shapes {
		app.Tasks.Total += job.Stages[i].Count
		m.learn(shape, job.Stages[i].Count)
		m.s.Requests.Edit(m.addRequest(id, state.StageAsk, shape)).Gate = state.GateClosed
	}
	m.arrive(id)
	return id, nil
}

// rerunJob takes a job that has ended back to where only its successes count.
func (m *Machine) rerunJob(caller events.Identity, id events.AppID) (events.AppID, error) {
	id, old, err := m.s.OwnApp(caller, id)
	switch {
	case err != nil:
		return 0, err
	case old.Job.Kind != events.PlainJob:
		return 0, events.Refuse(events.Invalid, "application %d has a master, which decides what runs; submit it again", id)
	case old.State == events.AppSucceeded:
		return 0, events.Refuse(events.Conflict, "application %d has succeeded, so there is nothing to rerun", id)
	case old.Retired == 0:
		return 0, events.Refuse(events.Conflict, "application %d has not ended, or its containers are still stopping", id)
	}
	if err := cmp.Or(m.checkMove(caller, id, old.Queue), m.checkEarlier(old.Job)); err != nil {
		return 0, err
	}
	app := m.s.EditApp(id)
	m.s.Finished.Delete(app.Retired)
	app.State, app.Attempt, app.Retired, app.Finished, app.ExitCode, app.Message = events.AppPending, app.Attempt+1, 0, 0, 0, ""
	app.Tasks = events.Tasks{Total: app.Tasks.Total}
	for i, stage := range app.Job.Stages {
		request := m.s.Requests.Edit(app.Stages + events.RequestID(i))
		for _, rerun := range m.takeReruns(app.Stages + events.RequestID(i)) {
			if !stage.Gang {
				m.s.Reruns.Put(state.Rerun{Request: rerun.Request, Index: rerun.Index})
			}
		}
		if stage.Gang && request.Succeeded < stage.Count {
			request.Succeeded = 0
		}
		request.Gate, request.Failed, request.Resting, request.Gang = state.GateClosed, 0, 0, state.Gang{}
		app.Tasks.Succeeded += request.Succeeded
	}
	m.arrive(id)
	return id, nil
}

func (m *Machine) kill(caller events.Identity, id events.AppID) (events.AppID, error) {
	id, app, err := m.s.OwnApp(caller, id)
	switch {
	case err != nil:
		return 0, err
	case !app.State.Final():
		m.conclude(id, events.AppKilled, "killed by "+caller.Name, events.CauseKilled)
	default:
		// A master that has finished may still be cleaning up.
		for _, request := range m.s.RequestsOf(id) {
			m.withdraw(request, events.CauseKilled)
		}
	}
	return id, nil
}

// conclude ends an application, and stops its containers for the given cause.
func (m *Machine) conclude(id events.AppID, outcome events.AppState, message string, cause events.Cause) {
	m.settle(id, outcome, message)
	for _, request := range m.s.RequestsOf(id) {
		m.withdraw(request, cause)
	}
}

// settle records how an application ended.
func (m *Machine) settle(id events.AppID, outcome events.AppState, message string) {
	app := m.s.EditApp(id)
	app.State, app.Message, app.Finished = outcome, events.Clip(message), m.s.Stamp.Wall
	m.s.Acknowledge(id, app.LastNotice)
	m.s.Mix(uint64(len(outcome)))
	m.retireIfDone(id)
	m.depart(id)
}

// amended returns a list of places to avoid, with some added and then some taken off.
func amended(list *state.Avoided, add, remove []string) *state.Avoided {
	if len(add)+len(remove) == 0 {
		return list
	}
	remove = slices.Sorted(slices.Values(remove))
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(list.Names(), add))))
	if names = slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(remove, name)
		return found
	}); len(names) == 0 {
		return nil
	}
	return (*state.Avoided)(&names)
}
