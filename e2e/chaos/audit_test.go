package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// hashes has the state that any replica has shown at each entry.
type hashes map[uint64]events.ControllerInfo

func (h hashes) add(status client.Status) error {
	for _, c := range status.Controllers {
		if c.StateHash == "" {
			continue
		}
		if other, seen := h[c.AppliedIndex]; seen && other.StateHash != c.StateHash {
			return fmt.Errorf("at entry %d, %s had state %s and %s has %s", c.AppliedIndex, other.Name, other.StateHash, c.Name, c.StateHash)
		}
		h[c.AppliedIndex] = c
	}
	return nil
}

// evidence is three accounts of work that has ended: the clients', the cluster's and the tasks' own.
type evidence struct {
	jobs       []*job
	apps       []client.AppInfo
	containers []client.ContainerInfo
	marks      []rig.Mark
}

// run is all three accounts of one container.
type run struct {
	client.ContainerInfo
	job              *job
	starts, finishes []rig.Mark
}

func (e *evidence) check() error {
	apps, err := e.appsByName()
	if err != nil {
		return err
	}
	runs, byApp, err := e.runs()
	if err != nil {
		return err
	}
	for _, j := range e.jobs {
		if err := j.check(apps[j.name], byApp[j.app]); err != nil {
			return fmt.Errorf("%s, acknowledged as application %d: %w", j.name, j.app, err)
		}
	}
	return checkLimits(e.marks, runs)
}

func (e *evidence) appsByName() (map[string]client.AppInfo, error) {
	apps, submitted := map[string]client.AppInfo{}, map[string]bool{}
	for _, j := range e.jobs {
		submitted[j.name] = true
	}
	for _, app := range e.apps {
		if other, twice := apps[app.Name]; twice {
			return nil, fmt.Errorf("%s took effect twice, as applications %d and %d", app.Name, other.ID, app.ID)
		} else if !submitted[app.Name] && !strings.HasPrefix(app.Name, keyPrefix) {
			return nil, fmt.Errorf("nobody submitted application %d", app.ID)
		}
		apps[app.Name] = app
	}
	return apps, nil
}

func (e *evidence) runs() (runs map[client.ContainerID]*run, byApp map[client.AppID][]*run, err error) {
	runs, byApp = map[client.ContainerID]*run{}, map[client.AppID][]*run{}
	jobs := map[client.AppID]*job{}
	for _, j := range e.jobs {
		jobs[j.app] = j
	}
	for _, c := range e.containers {
		if jobs[c.App] == nil {
			return nil, nil, fmt.Errorf("container %d is of application %d, which no node suits", c.ID, c.App)
		}
		runs[c.ID] = &run{ContainerInfo: c, job: jobs[c.App]}
		byApp[c.App] = append(byApp[c.App], runs[c.ID])
	}
	for _, mark := range e.marks {
		switch r := runs[mark.Container]; {
		case r == nil || r.App != mark.App || r.Node != mark.Node || r.Index != mark.Index && !r.job.master:
			return nil, nil, fmt.Errorf("the cluster has no record of the task that marked %+v", mark)
		case mark.What == "start":
			r.starts = append(r.starts, mark)
		default:
			r.finishes = append(r.finishes, mark)
		}
	}
	return runs, byApp, nil
}

func (j *job) check(app client.AppInfo, runs []*run) error {
	if app.ID != j.app {
		return fmt.Errorf("it is lost, and its name belongs to application %d", app.ID)
	}
	for _, r := range runs {
		if err := cmp.Or(r.checkPlace(), r.checkResult()); err != nil {
			return fmt.Errorf("container %d on %s, whose cause is %q: %w", r.ID, r.Node, r.Cause, err)
		}
	}
	if j.master {
		return j.checkNews(runs)
	}
	return j.checkOutcome(app.State, runs)
}

func (r *run) checkPlace() error {
	node, where := nodes[r.Node], r.job.stage.Where
	here := func(name string) bool { return name == r.Node || name == node.rack }
	switch {
	case node.label != where.Label:
		return fmt.Errorf("it asked for label %q", where.Label)
	case slices.ContainsFunc(where.Avoid, here):
		return fmt.Errorf("it avoids %v", where.Avoid)
	case len(where.Require) > 0 && !slices.ContainsFunc(where.Require, func(p client.Place) bool { return here(p.Name) }):
		return fmt.Errorf("it requires %v", where.Require)
	}
	return nil
}

func (r *run) checkResult() error {
	if len(r.starts) > 1 {
		return fmt.Errorf("it started %d times", len(r.starts))
	}
	truthful := false
	switch r.Cause {
	case events.CauseExited:
		truthful = len(r.finishes) == 1 && r.exitCode() == r.finishes[0].Code
	case events.CauseInterrupted, events.CauseNodeLost:
		truthful = r.exitCode() == events.NoExitCode
	case events.CauseLaunchFailed:
		truthful = len(r.starts) == 0
	case events.CauseReleased: // masters release only what they have not started
		truthful = r.job.master && len(r.starts) == 0
	case events.CauseKilled:
		truthful = r.job.killed
	case events.CauseGangEnded:
		truthful = r.job.stage.Gang
	}
	if !truthful {
		return fmt.Errorf("that, with exit code %d, is not true of a task that marked %+v", r.exitCode(), slices.Concat(r.starts, r.finishes))
	}
	return nil
}

func (r *run) exitCode() int { return *cmp.Or(r.ExitCode, new(events.NoExitCode)) }

// checkNews holds a master's grants and completions to the cluster's containers, one for one.
func (j *job) checkNews(runs []*run) error {
	if len(runs) != j.stage.Count || len(j.grants) != len(runs) || len(j.completions) != len(runs) {
		return fmt.Errorf("it asked for %d containers and had %d, with %d grants and %d completions", j.stage.Count, len(runs), len(j.grants), len(j.completions))
	}
	completions := slices.SortedFunc(slices.Values(j.completions), func(a, b client.Completion) int { return cmp.Compare(a.Container, b.Container) })
	for i, r := range runs {
		if grant, end := j.grants[i], completions[i]; grant.Container != r.ID || grant.Node != r.Node || end.Container != r.ID || end.Cause != r.Cause || end.ExitCode != r.exitCode() {
			return fmt.Errorf("it was told %+v and %+v of container %d", grant, end, r.ID)
		}
	}
	return nil
}

// checkOutcome works out how a job must have ended from how its containers did.
func (j *job) checkOutcome(state events.AppState, runs []*run) error {
	succeeded, failures, spent := map[int]bool{}, map[int]int{}, 0
	for _, r := range runs {
		switch {
		case j.stage.Gang: // its members start over together
			succeeded[r.Index] = r.succeeded()
		case succeeded[r.Index] || failures[r.Index] > j.stage.Retries:
			return fmt.Errorf("task %d was run again after its last try, in container %d", r.Index, r.ID)
		case r.succeeded():
			succeeded[r.Index] = true
		}
		if r.failed() {
			if failures[r.Index]++; failures[r.Index] > j.stage.Retries {
				spent++
			}
		}
	}
	successes, allFailures := 0, 0
	for index := range j.stage.Count {
		if allFailures += failures[index]; succeeded[index] {
			successes++
		}
	}
	switch {
	case state == events.AppKilled && j.killed:
	case state == events.AppSucceeded && successes == j.stage.Count:
	case state == events.AppFailed && !j.stage.Gang && spent > 0 && spent+successes == j.stage.Count:
	case state == events.AppFailed && j.stage.Gang && allFailures > j.stage.Retries:
	default:
		return fmt.Errorf("it is %s, after %d successes and %d failures of %d tasks with %d retries", state, successes, allFailures, j.stage.Count, j.stage.Retries)
	}
	return nil
}

func (r *run) succeeded() bool { return r.Cause == events.CauseExited && r.exitCode() == 0 }

func (r *run) failed() bool {
	return r.Cause == events.CauseLaunchFailed || r.Cause == events.CauseExited && r.exitCode() != 0
}

// limit is something that the tasks which run at once must stay within.
type limit struct {
	name string
	most int64
}

// takes says how much of each limit a task takes.
func (r *run) takes() map[limit]int64 {
	stage := &r.job.stage
	size, _, _ := resources.Builtin().Parse(stage.Resources) // the cluster has accepted it
	milliCPU := size.Amounts[resources.CPU]
	takes := map[limit]int64{{"the CPU of " + r.Node, nodeMilliCPU}: milliCPU}
	if r.job.queue == limitedQueue {
		takes[limit{"the CPU of queue " + limitedQueue, queueMilliCPU}] = milliCPU
	}
	if stage.MaxLive > 0 {
		takes[limit{"the throttle of " + r.job.name, int64(stage.MaxLive)}] = 1
	}
	if stage.Spread == events.OnePerNode {
		takes[limit{"the spread of " + r.job.name + " on " + r.Node, 1}] = 1
	}
	return takes
}

// checkLimits replays the marks in the order in which they were made. It counts
// the tasks that exited: those that the cluster gave up on may rightly overlap their successors.
func checkLimits(marks []rig.Mark, runs map[client.ContainerID]*run) (err error) {
	used := map[limit]int64{}
	for _, mark := range marks {
		r := runs[mark.Container]
		if r.Cause != events.CauseExited {
			continue
		}
		for l, amount := range r.takes() {
			if mark.What == "finish" {
				used[l] -= amount
			} else if used[l] += amount; used[l] > l.most {
				err = errors.Join(err, fmt.Errorf("container %d took %s to %d, over %d", r.ID, l.name, used[l], l.most))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
