package events

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Submit creates an application.
type Submit struct {
	Job Job
	ID  AppID // if one has been set aside; submitting under it again changes nothing
}

// Check implements Body.
func (s *Submit) Check() error { return s.Job.Check() }

// Kill ends an application and stops its containers.
type Kill struct {
	unchecked
	App AppID
}

// Rerun runs again the tasks that did not succeed in a job that has failed or
// been killed. The application keeps its id.
type Rerun struct {
	unchecked
	App AppID
}

// AppKind says what drives an application.
type AppKind string

// The kinds of application.
const (
	PlainJob  AppKind = ""          // the cluster runs the stages' tasks
	Managed   AppKind = "managed"   // the cluster runs one task, the master, which asks for more
	Unmanaged AppKind = "unmanaged" // the master runs outside the cluster; there are no stages
)

// Job describes an application.
type Job struct {
	Name     string
	Key      string // submitting the same key again gives the same application
	Kind     AppKind
	Queue    string  // by default, the one that the cluster maps the user to
	Priority int     // higher goes first among the user's applications, or in a FIFO queue among all
	After    []AppID // applications that must succeed first
	Stages   []Stage
	Avoid    []string // nodes and racks, for all of its containers
	Files    []File   // for all of its containers

	// Secrets are environment variables for all of its containers. The leader
	// replaces them with Sealed before they reach the log.
	Secrets map[string]string
	Sealed  []byte

	Guest *Guest
}

// Stage is a set of tasks that run the same command.
type Stage struct {
	Name string
	Request
	Command
	Retries int      // further tries of each task that fails
	After   []string // stages that must succeed first

	Backoff     *time.Duration // before the first retry, doubling for each further one
	Forgive     time.Duration  // if not zero, a task that fails after running this long has all its retries again
	StartWithin time.Duration  // if not zero, a gang fails unless all its members run this soon after it begins to wait
}

// Command is what a container runs. No shell reads it.
type Command struct {
	Argv []string
	Env  map[string]string
}

// Check refuses a job that could not run on any cluster.
func (j *Job) Check() error {
	if err := cmp.Or(
		checkText("the name", j.Name, MaxName),
		checkText("the key", j.Key, MaxName),
		checkLength("stages", len(j.Stages), MaxStages),
		checkText("the queue", j.Queue, 2*MaxName),
		checkPriority(j.Priority),
		checkLength("applications to come after", len(j.After), MaxDependencies),
		j.checkKind(),
		checkAvoided(j.Avoid),
		checkFiles(j.Files),
		j.Guest.check(),
		checkVariables(j.Secrets),
	); err != nil {
		return err
	}
	for i := range j.Stages {
		if err := j.Stages[i].check(j); err != nil {
			return Within(j.Stages[i].Title(), err)
		}
	}
	return j.checkOrder()
}

// StageNamed returns the position of a stage, or -1.
func (j *Job) StageNamed(name string) int {
	return slices.IndexFunc(j.Stages, func(s Stage) bool { return s.Name == name })
}

// checkOrder refuses stages that cannot be told apart, or that wait for each other.
func (j *Job) checkOrder() error {
	waiting := map[string][]string{}
	for _, stage := range j.Stages {
		if _, twice := waiting[stage.Name]; twice || stage.Name == "" && len(j.Stages) > 1 {
			return Refuse(Invalid, "each stage needs a name of its own, and %q is not one", stage.Name)
		}
		waiting[stage.Name] = stage.After
		for _, earlier := range stage.After {
			if j.StageNamed(earlier) < 0 {
				return Within(stage.Title(), Refuse(Invalid, "it comes after %.64q, which is not a stage", earlier))
			}
		}
	}
	waits := func(name string) bool { _, found := waiting[name]; return found }
	for left := -1; left != len(waiting); {
		left = len(waiting)
		for _, stage := range j.Stages {
			if !slices.ContainsFunc(waiting[stage.Name], waits) {
				delete(waiting, stage.Name)
			}
		}
	}
	if len(waiting) > 0 {
		return Refuse(Invalid, "stages wait for each other in a circle, so these could never start: %s", strings.Join(sortedKeys(waiting), ", "))
	}
	return nil
}

func (j *Job) checkKind() error {
	switch j.Kind {
	case PlainJob:
		if len(j.Stages) == 0 || j.Guest != nil {
			return Refuse(Invalid, "the job has nothing to run")
		}
	case Managed:
		if len(j.Stages) != 1 || j.Stages[0].Count != 1 || j.Stages[0].Gang {
			return Refuse(Invalid, "a master is one stage with a count of 1, and no gang")
		}
	case Unmanaged:
		if len(j.Stages) != 0 {
			return Refuse(Invalid, "an unmanaged master has no stages")
		}
	default:
		return Refuse(Invalid, "%.64q is not a kind of application", j.Kind)
	}
	return nil
}

// Title names a stage in messages. It is empty for a stage without a name.
func (s *Stage) Title() string {
	if s.Name == "" {
		return ""
	}
	return "stage " + s.Name
}

func (s *Stage) check(job *Job) error {
	var command error
	if job.Guest == nil {
		command = s.Command.check()
	}
	if s.StartWithin != 0 && !s.Gang {
		return Refuse(Invalid, "only a gang has a deadline to start")
	}
	return cmp.Or(
		checkTime("the back-off", s.Backoff),
		checkTime("the deadline to start", &s.StartWithin),
		checkText("the name", s.Name, MaxName),
		checkRange("count", s.Count, 1, MaxCount),
		checkLength("earlier stages", len(s.After), MaxStages),
		checkRange("retries", s.Retries, 0, MaxRetries),
		checkTime("the time to forgive failures", &s.Forgive),
		s.Request.check(job.Avoid),
		command,
	)
}

func (c *Command) check() error {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return Refuse(Invalid, "the command is empty")
	}
	if slices.ContainsFunc(c.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return Refuse(Invalid, "the command contains a NUL byte")
	}
	return checkVariables(c.Env)
}
