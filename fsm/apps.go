package fsm

import (
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) submit(caller events.Identity, job *events.Job) (events.AppID, error) {
	key := state.AppKey{User: caller.Name, Key: job.Key}
	if earlier, found := m.s.AppKeys.Get(key); found {
		return earlier.App, nil
	}
	if m.s.Apps.Len()-m.s.Finished.Len() >= events.MaxLiveApps {
		return 0, events.Refuse(events.TooLarge,
			"the cluster has its limit of %d unfinished applications; put many tasks in one job with --count", events.MaxLiveApps)
	}
	shapes := make([]*state.Shape, len(job.Stages))
	for i := range job.Stages {
		resolution, err := ResolveStage(m.s, job, i)
		if err != nil {
			return 0, err
		}
		shapes[i] = resolution.Shape
		m.note(job.Stages[i].Title(), resolution.Notes...)
	}

	m.s.LastApp++
	id := m.s.LastApp
	app := m.s.EditApp(id)
	app.User, app.Job, app.Submitted = caller.Name, job, m.s.Stamp.Wall
	app.State, app.Attempt, app.Stages = events.AppPending, 1, m.s.LastRequest+1
	app.FirstContainer, app.Avoid = m.s.LastContainer+1, amended(nil, job.Avoid, nil)
	m.s.UserApps.Put(state.UserApp{User: caller.Name, App: id})
	if key.App = id; job.Key != "" {
		m.s.AppKeys.Put(key)
	}
	for i, shape := range shapes {
		app.Tasks.Total += job.Stages[i].Count
		m.s.Requests.Edit(m.addRequest(id, state.StageAsk, shape)).Gate = state.GateClosed
	}
	m.openStages(id)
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
