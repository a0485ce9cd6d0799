package agent

import (
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
)

const (
	// startNews is how long the news of a start may wait for an exit to travel
	// with, so that a short task costs one commit.
	startNews    = 50 * time.Millisecond
	refusedPause = time.Second
	// A node that hears no leader tries another controller well before the
	// eight heartbeats that are the shortest timeout.
	missedAnswers  = 2
	beatsPerAnswer = 3
)

// Reconciler makes a node agree with its assignment. It is a step function:
// assignments, statuses and the time go in, and Actions come out. Each step
// compares the whole of what is with what should be, so no lost or repeated
// message matters.
type Reconciler struct {
	registration *events.Register
	registered   bool        // since this agent started
	sent, known  events.Body // the call in flight, and the last registration that was accepted
	assignment   *events.Assignment
	containers   map[events.ContainerID]*container

	calling   bool
	nextCall  time.Duration
	nextBeat  time.Duration
	beats     int           // since the leader was last heard
	startsDue time.Duration // when to report starts even without an exit
}

// container is what the supervisor has said of one, and been told.
type container struct {
	status  *supervisor.Status // nil until it has answered
	stopped bool
	killed  bool
}

func (c *container) ended() bool { return c.status != nil && c.status.Outcome != supervisor.Running }

// Actions is what to do after a step.
type Actions struct {
	Start              []events.Launch
	Stop, Kill, Forget []uint64
	Evict              []uint64 // stop, with Grace before the kill
	Grace              time.Duration
	Call               events.Body // Answered must follow
	Heartbeat          *events.Heartbeat
	Reconnect          bool
	Wake               time.Duration // the time of the next step, if nothing happens first
}

// NewReconciler returns a Reconciler that will register as given.
func NewReconciler(registration events.Register) *Reconciler {
	return &Reconciler{registration: &registration, containers: map[events.ContainerID]*container{}}
}

// SetFaulty has the node register again if its faulty GPUs have changed.
func (r *Reconciler) SetFaulty(mask uint64) {
	if mask != r.registration.Faulty {
		r.reregister().Faulty = mask
	}
}

// SetUnhealthy has the node register again if its health has changed.
func (r *Reconciler) SetUnhealthy(reason string) {
	if reason != r.registration.Unhealthy {
		r.reregister().Unhealthy = reason
	}
}

// reregister leaves the old registration alone, since a call may have it.
func (r *Reconciler) reregister() *events.Register {
	r.registration = new(*r.registration)
	r.registration.Change++
	return r.registration
}

// Adopt replaces what is known of the containers with a supervisor's full list.
func (r *Reconciler) Adopt(statuses []supervisor.Status) {
	clear(r.containers)
	r.Observe(statuses)
}

// Observe takes in changes from the supervisor.
func (r *Reconciler) Observe(statuses []supervisor.Status) {
	for i, status := range statuses {
		r.container(events.ContainerID(status.ID)).status = &statuses[i]
	}
}

func (r *Reconciler) container(id events.ContainerID) *container {
	if r.containers[id] == nil {
		r.containers[id] = &container{}
	}
	return r.containers[id]
}

// Assign takes in an assignment, unless a later one has been seen.
func (r *Reconciler) Assign(assignment *events.Assignment) {
	if r.assignment != nil && assignment.Revision.Epoch < r.assignment.Revision.Epoch {
		return // from controllers that a restore has replaced, so the agent looks for others
	}
	r.beats = 0
	if r.assignment == nil || !assignment.Revision.Before(r.assignment.Revision) {
		r.assignment = assignment
	}
}

// Answered takes in the outcome of Actions.Call.
func (r *Reconciler) Answered(assignment *events.Assignment, err error, now time.Duration) {
	if r.calling = false; err != nil {
		r.nextCall = now + refusedPause
		return
	}
	// The first call is the registration. Its answer is at least as new as
	// anything that an earlier run of this agent acted on, which a push need not be.
	r.registered = true
	if _, registration := r.sent.(*events.Register); registration {
		r.known = r.sent
	}
	r.Assign(assignment)
}

// Step returns what to do now.
func (r *Reconciler) Step(now time.Duration) Actions {
	actions := Actions{Wake: now + refusedPause}
	var call events.Body = r.registration
	if r.registered {
		report := r.reconcile(&actions)
		r.beat(&actions, now)
		if r.assignment.Active && r.assignment.Instance == r.registration.Instance && r.known == call {
			call = r.ifDue(report, &actions, now)
		}
	}
	if call != nil && !r.calling && now >= r.nextCall {
		actions.Call, r.sent, r.calling = call, call, true
	}
	return actions
}

func (r *Reconciler) ifDue(report *events.Report, actions *Actions, now time.Duration) events.Body {
	switch {
	case len(report.Started) == 0 || r.calling:
		r.startsDue = 0
	case r.startsDue == 0:
		r.startsDue = now + startNews
	}
	if len(report.Exits) > 0 || r.startsDue != 0 && now >= r.startsDue {
		return report
	}
	if r.startsDue != 0 {
		actions.Wake = min(actions.Wake, r.startsDue)
	}
	return nil
}

func (r *Reconciler) beat(actions *Actions, now time.Duration) {
	r.nextBeat = min(r.nextBeat, now+r.assignment.Interval)
	if now >= r.nextBeat {
		r.nextBeat = now + r.assignment.Interval
		r.beats++
		actions.Heartbeat = &events.Heartbeat{Instance: r.registration.Instance, Revision: r.assignment.Revision, Answer: r.beats >= beatsPerAnswer}
		if r.beats >= beatsPerAnswer+missedAnswers {
			actions.Reconnect, r.beats = true, beatsPerAnswer-1
		}
	}
	actions.Wake = min(actions.Wake, r.nextBeat)
}

// reconcile fills in the actions for the supervisor, and returns the news for the leader.
func (r *Reconciler) reconcile(actions *Actions) *events.Report {
	assignment := *r.assignment
	if assignment.Instance != r.registration.Instance { // another agent has taken this node's name
		assignment = events.Assignment{Horizon: assignment.Horizon}
	}
	report := &events.Report{Instance: r.registration.Instance}
	listed, room := map[events.ContainerID]bool{}, events.MaxCallBytes/2
	for _, id := range slices.Concat(assignment.Starting, assignment.Running, assignment.Stopping, assignment.Evicting) {
		listed[id] = true
		if c := r.containers[id]; c != nil && c.ended() && room > 0 {
			exit := exitOf(c.status)
			report.Exits, room = append(report.Exits, exit), room-50-len(exit.Detail)
		}
	}
	for _, id := range assignment.Starting {
		if c := r.containers[id]; c != nil && c.status != nil && !c.ended() {
			report.Started = append(report.Started, id)
		}
	}
	// Stopping one that the supervisor does not know records it as interrupted.
	for _, id := range assignment.Running {
		if r.containers[id] == nil {
			r.stop(id, &actions.Stop)
		}
	}
	for _, id := range assignment.Stopping {
		r.stop(id, &actions.Stop)
	}
	for _, id := range assignment.Evicting {
		r.stop(id, &actions.Evict)
	}
	actions.Grace = assignment.Grace
	// The resources of a stale container may have been granted again, so it goes first.
	if r.sweep(listed, assignment.Horizon, actions) {
		r.start(assignment.Launches, actions)
	}
	return report
}

func (r *Reconciler) stop(id events.ContainerID, list *[]uint64) {
	if c := r.container(id); !c.stopped && !c.ended() {
		c.stopped = true
		*list = append(*list, uint64(id))
	}
}

// sweep gets rid of the containers that the cluster has ended, and reports whether all are gone.
func (r *Reconciler) sweep(listed map[events.ContainerID]bool, horizon events.ContainerID, actions *Actions) (clean bool) {
	clean = true
	for _, id := range slices.Sorted(maps.Keys(r.containers)) {
		switch c := r.containers[id]; {
		case listed[id] || id >= horizon:
		case c.ended():
			actions.Forget = append(actions.Forget, uint64(id))
			delete(r.containers, id)
		case !c.killed:
			actions.Kill = append(actions.Kill, uint64(id))
			c.killed, clean = true, false
		default:
			clean = false
		}
	}
	return clean
}

func (r *Reconciler) start(launches []events.Launch, actions *Actions) {
	for _, launch := range launches {
		launch.Tasks = slices.DeleteFunc(slices.Clone(launch.Tasks), func(t events.Task) bool { return r.containers[t.Container] != nil })
		for _, task := range launch.Tasks {
			r.container(task.Container)
		}
		if len(launch.Tasks) > 0 {
			actions.Start = append(actions.Start, launch)
		}
	}
}

func exitOf(status *supervisor.Status) events.Exit {
	exit := events.Exit{Container: events.ContainerID(status.ID), Cause: events.CauseExited, Code: status.ExitCode, Detail: events.OneLine(status.Detail)}
	switch status.Outcome {
	case supervisor.LaunchFailed:
		exit.Cause = events.CauseLaunchFailed
	case supervisor.OutOfMemory:
		exit.Cause = events.CauseOutOfMemory
	case supervisor.Interrupted:
		exit.Cause, exit.Code = events.CauseInterrupted, events.NoExitCode
	}
	return exit
}
