package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

// jobFlags describe a job of one stage.
type jobFlags struct {
	job    client.Job
	stage  client.Stage
	master bool
}

func addJobFlags(command *cobra.Command) *jobFlags {
	f := new(jobFlags)
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the command's name is the command's
	flags.IntVarP(&f.stage.Count, "count", "n", 1, "how many tasks to run; each has its number in WEFT_INDEX")
	for _, size := range [][2]string{
		{"cpu", "`cores` for each task, such as 2 or 0.5 (default 1)"},
		{"memory", "`size` for each task, such as 4Gi (default 512Mi)"},
		{"gpu", "`devices` for each task"},
	} {
		flags.Func(size[0], size[1], func(amount string) error { return program.AddPair(&f.stage.Resources, size[0], amount) })
	}
	flags.Var(program.Pairs(&f.stage.Resources), "resource", "any resource for each task (repeatable)")
	flags.IntVar(&f.stage.Retries, "retries", 0, "further tries of each task that fails")
	flags.FuncP("env", "e", "set `NAME=VALUE` for the tasks, or pass on NAME from here (repeatable)", f.addEnv)
	flags.StringVar(&f.job.Name, "name", "", "a name to show (default: the command's)")
	flags.StringVar(&f.job.Key, "key", "", "submitting the same key again gives the same application")
	flags.BoolVar(&f.master, "master", false, "the command is an application master, and gets a credential to ask for containers")
	return f
}

func (f *jobFlags) addEnv(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found {
		if value, found = os.LookupEnv(name); !found {
			return fmt.Errorf("%s is not set here", name)
		}
	}
	return program.AddPair(&f.stage.Env, name, value)
}

func (f *jobFlags) build(argv []string) (client.Job, error) {
	if len(argv) == 0 {
		return client.Job{}, errors.New("give the command after --, as in: weft run -- echo hello")
	}
	job, stage := f.job, f.stage
	stage.Argv = argv
	job.Stages = []client.Stage{stage}
	if job.Name == "" {
		job.Name = events.OneLine(fmt.Sprintf("%.60s", filepath.Base(argv[0])))
	}
	if f.master {
		job.Kind = events.Managed
	}
	return job, nil
}
