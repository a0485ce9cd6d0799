package events

import (
	"cmp"
	"slices"
	"strings"
)

// Submit creates an application.
type Submit struct{ Job Job }

// Check implements Body.
func (s *Submit) Check() error { return s.Job.Check() }

// Kill ends an application and stops its containers.
type Kill struct {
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
	Name   string
	Key    string // submitting the same key again gives the same application
	Kind   AppKind
	Stages []Stage
}

// Stage is a set of tasks that run the same command.
type Stage struct {
	Name string
	Request
	Command
	Retries int // further tries of each task that fails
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
		j.checkKind(),
	); err != nil {
		return err
	}
	for i := range j.Stages {
		if err := j.Stages[i].check(); err != nil {
			return Within(j.Stages[i].Title(), err)
		}
	}
	return nil
}

func (j *Job) checkKind() error {
	switch j.Kind {
	case PlainJob:
		if len(j.Stages) == 0 {
			return Refuse(Invalid, "the job has nothing to run")
		}
	case Managed:
		if len(j.Stages) != 1 || j.Stages[0].Count != 1 {
			return Refuse(Invalid, "a master is one stage with a count of 1")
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

func (s *Stage) check() error {
	return cmp.Or(
		checkText("the name", s.Name, MaxName),
		checkRange("count", s.Count, 1, MaxCount),
		checkRange("retries", s.Retries, 0, MaxRetries),
		s.Request.check(),
		s.Command.check(),
	)
}

func (c *Command) check() error {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return Refuse(Invalid, "the command is empty")
	}
	if slices.ContainsFunc(c.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return Refuse(Invalid, "the command contains a NUL byte")
	}
	for _, name := range sortedKeys(c.Env) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(c.Env[name], 0) {
			return Refuse(Invalid, "environment variable %.64q needs a name without = and no NUL bytes", name)
		}
	}
	return nil
}
