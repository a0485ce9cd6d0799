package fsm

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// checkEarlier refuses a job that comes after one that has ended without success.
func (m *Machine) checkEarlier(job *events.Job) error {
	for _, id := range job.After {
		if earlier := m.s.Apps.Get(id); earlier != nil && earlier.State.Final() && earlier.State != events.AppSucceeded {
			return events.Refuse(events.Conflict, "the job comes after application %d, which ended as %s", id, earlier.State)
		}
	}
	return nil
}

// arrive has an application wait for those that it comes after, and then for its turn.
func (m *Machine) arrive(id events.AppID) {
	app := m.s.EditApp(id)
	app.Admission, app.Needs = state.AwaitingApps, 0
	seen := map[events.AppID]bool{}
	for _, on := range app.Job.After {
		if earlier := m.s.Apps.Get(on); earlier != nil && !earlier.State.Final() && !seen[on] {
			m.s.Dependents.Put(state.Dependent{On: on, App: id})
			seen[on] = true
			app.Needs++
		}
	}
	if app.Needs == 0 {
		m.enqueue(id)
	}
}

func heldAs(id events.AppID, app *state.App) state.Held {
	return state.Held{Queue: app.Queue, User: app.User, Priority: app.Priority, App: id}
}

func (m *Machine) enqueue(id events.AppID) {
	app := m.s.EditApp(id)
	if m.s.RunningLimit(app.Queue, app.User) != "" {
		app.Admission = state.AwaitingTurn
		m.s.Held.Put(heldAs(id, app))
		return
	}
	app.Admission = state.Admitted
	m.s.CountRunning(app.Queue, app.User, +1)
	m.openStages(id)
}

// leaveQueue undoes enqueue.
func (m *Machine) leaveQueue(id events.AppID) {
	switch app := m.s.Apps.Get(id); app.Admission {
	case state.Admitted:
		m.s.CountRunning(app.Queue, app.User, -1)
	case state.AwaitingTurn:
		m.s.Held.Delete(heldAs(id, app))
	}
}

// admitHeld admits applications for as long as the limits allow: each user's by
// priority, and among users the one that has waited longest.
func (m *Machine) admitHeld() {
	for {
		var best state.Held
		next := state.Held{Priority: math.MaxInt}
		for head, found := m.s.Held.First(next); found; head, found = m.s.Held.First(next) {
			byPriority := 0
			if head.Queue == best.Queue && m.s.Config.Queue(head.Queue).FIFO {
				byPriority = cmp.Compare(best.Priority, head.Priority)
			}
			if (best.App == 0 || cmp.Or(byPriority, cmp.Compare(head.App, best.App)) < 0) && m.s.RunningLimit(head.Queue, head.User) == "" {
				best = head
			}
			next.Queue, next.User = head.Queue, head.User+"\x00"
		}
		if best.App == 0 {
			return
		}
		m.s.Held.Delete(best)
		m.enqueue(best.App)
	}
}

// depart makes way for the applications that waited for one that has ended.
func (m *Machine) depart(id events.AppID) {
	m.leaveQueue(id)
	app := m.s.EditApp(id)
	for _, on := range app.Job.After {
		m.s.Dependents.Delete(state.Dependent{On: on, App: id})
	}
	app.Admission = state.Departed
	// A failure can run down a chain of any length, so this loops and does not recurse.
	if m.ended = append(m.ended, id); len(m.ended) > 1 {
		return
	}
	m.admitHeld()
	for i := 0; i < len(m.ended); i++ {
		m.tellDependents(m.ended[i])
	}
	m.ended = nil
}

func (m *Machine) tellDependents(on events.AppID) {
	outcome := m.s.Apps.Get(on).State
	for {
		dependent, _ := m.s.Dependents.First(state.Dependent{On: on})
		if dependent.On != on {
			return
		}
		m.s.Dependents.Delete(dependent)
		app := m.s.EditApp(dependent.App)
		if app.Needs--; outcome != events.AppSucceeded {
			m.conclude(dependent.App, events.AppFailed, fmt.Sprintf("it comes after application %d, which ended as %s", on, outcome), events.CauseAppEnded)
		} else if app.Needs == 0 {
			m.enqueue(dependent.App)
		}
	}
}
