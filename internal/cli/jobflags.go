package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/jobspec"
	"github.com/weft/weft/internal/program"
)

// jobFlags describe a job of one stage, or name a job file.
type jobFlags struct {
	spec   jobspec.Job
	stage  *pflag.FlagSet // those that a file's stages take the place of
	file   string
	dryRun bool
}

func addJobFlags(command *cobra.Command) *jobFlags {
	f := &jobFlags{stage: pflag.NewFlagSet("stage", pflag.ContinueOnError)}
	f.stage.SortFlags = false
	f.addStageFlags(f.stage, &f.spec.Stage)
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the command's name is the command's
	flags.AddFlagSet(f.stage)
	flags.StringVar(&f.spec.Name, "name", "", "a name to show (default: the command's)")
	flags.StringVar(&f.spec.Key, "key", "", "submitting the same key again gives the same application")
	flags.StringVarP(&f.spec.Queue, "queue", "q", "", "the queue (default: the one that the cluster maps you to)")
	flags.IntVar(&f.spec.Priority, "priority", 0, "higher goes first among your jobs, or in a FIFO queue among all")
	flags.StringArrayVar(&f.spec.After, "after", nil, "start only once the application with this `ID` has succeeded (repeatable)")
	flags.StringArrayVar(&f.spec.Files, "file", nil, "ship a file, directory or archive to each task's directory: `[NAME=]PATH` (repeatable)")
	flags.StringArrayVar(&f.spec.Secrets, "secret", nil, "set a variable that is never stored in clear, from here or from a file: `NAME[=@PATH]` (repeatable)")
	flags.StringVarP(&f.file, "job-file", "f", "", "read the job from a YAML `FILE`, or - for standard input")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the size, where each value came from and whether it would start; submit nothing")
	return f
}

func (f *jobFlags) addStageFlags(flags *pflag.FlagSet, stage *jobspec.Stage) {
	stage.Count = flags.IntP("count", "n", 1, "how many tasks to run; each has its number in WEFT_INDEX")
	flags.IntVar(&stage.MaxRunning, "max-running", 0, "run at most this many tasks at a time")
	flags.BoolVar(&stage.Gang, "gang", false, "start all the tasks together, and restart them as one")
	flags.DurationVar(&stage.StartWithin, "start-within", 0, "fail a gang that is not running this long after it began to wait")
	flags.DurationVar(&stage.TimeLimit, "time-limit", 0, "stop each task after this long; this also lets it backfill")
	flags.StringVar(&stage.Profile, "profile", "", "a named size; any size given as well overrides it")
	for _, size := range [][2]string{
		{"cpu", "`cores` for each task, such as 2 or 0.5"},
		{"memory", "`size` for each task, such as 4Gi"},
		{"gpu", "`devices` for each task, or a share of one such as 0.5"},
	} {
		flags.Func(size[0], size[1], func(amount string) error { return program.AddPair(&stage.Resources, size[0], amount) })
	}
	flags.Var(program.Pairs(&stage.Resources), "resource", "any resource for each task (repeatable)")
	flags.StringArrayVar(&stage.GPUModel, "gpu-model", nil, "run only on GPUs of these `MODELS`, such as A100,H100")
	flags.Func("label", "run on nodes with this `label`", func(label string) error {
		if stage.Label != "" && stage.Label != label {
			return errors.New("a request has one label")
		}
		stage.Label = label
		return nil
	})
	flags.Func("match", "run on nodes whose attribute has one of some values: `KEY=A,B` (repeatable)", f.addMatch)
	flags.StringArrayVar(&stage.Nodes, "node", nil, "run only on this `NODE`, or on another that is required (repeatable)")
	flags.StringArrayVar(&stage.Racks, "rack", nil, "run only in this `RACK`, or in another place that is required (repeatable)")
	flags.StringArrayVar(&stage.PreferNodes, "prefer-node", nil, "try this `NODE` first, then its rack, then anywhere (repeatable)")
	flags.StringArrayVar(&stage.PreferRacks, "prefer-rack", nil, "try this `RACK` first, then anywhere (repeatable)")
	flags.Func("locality-delay", "wait this `long` before each relaxation of a preference (default: the cluster's)", setDuration(&stage.LocalityDelay))
	flags.StringArrayVar(&stage.Avoid, "avoid", nil, "never run on this `NODE_OR_RACK` (repeatable)")
	flags.StringVar(&stage.Spread, "spread", "", "run one task at a time per `node|rack`")
	flags.IntVar(&stage.Retries, "retries", 0, "further tries of each task that fails")
	flags.Func("backoff", "wait this `long` before the first retry, and double it each time (default 250ms)", setDuration(&stage.Backoff))
	flags.FuncP("env", "e", "set `NAME=VALUE` for the tasks, or pass on NAME from here (repeatable)", f.addEnv)
	flags.BoolVar(&f.spec.Master, "master", false, "the command is an application master, and gets a credential to ask for containers")
}

// setDuration sets a time for which zero differs from not given.
func setDuration(into **time.Duration) func(string) error {
	return func(text string) error {
		length, err := time.ParseDuration(text)
		*into = &length
		return err
	}
}

func (f *jobFlags) addEnv(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found {
		if value, found = os.LookupEnv(name); !found {
			return fmt.Errorf("%s is not set here", name)
		}
	}
	return program.AddPair(&f.spec.Env, name, value)
}

func (f *jobFlags) addMatch(text string) error {
	key, values, found := strings.Cut(text, "=")
	if _, twice := f.spec.Match[key]; twice || !found {
		return errors.New("give each attribute once, as KEY=VALUE or KEY=A,B")
	}
	if f.spec.Match == nil {
		f.spec.Match = map[string][]string{}
	}
	f.spec.Match[key] = []string{values}
	return nil
}

// jobUnlessDry returns the job to submit, with its files uploaded. If done is true, there is nothing to
// submit, because of an error or a dry run.
func (f *jobFlags) jobUnlessDry(c *call) (job client.Job, done bool, err error) {
	var load cargo
	defer load.close()
	if job, err = f.build(c, &load); err == nil {
		err = load.add(c.ctx, &job, f.spec.Cargo, ".")
	}
	switch {
	case err != nil:
	case f.dryRun:
		job.Secrets = nil
		err = c.dryRun(job)
	default:
		err = load.upload(c)
	}
	return job, err != nil || f.dryRun, err
}

func (f *jobFlags) build(c *call, load *cargo) (client.Job, error) {
	if i := slices.Index(f.spec.After, "last"); i >= 0 {
		last, err := c.app("last")
		if err != nil {
			return client.Job{}, err
		}
		f.spec.After[i] = fmt.Sprint(last.ID)
	}
	if f.file == "" {
		if f.spec.Command = c.args; len(c.args) == 0 {
			return client.Job{}, errors.New("give the command after --, as in: weft run -- echo hello; or a job file with -f")
		}
		return f.spec.Build()
	}
	extra := slices.Clone(c.args)
	f.stage.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			extra = append(extra, "--"+flag.Name)
		}
	})
	if len(extra) > 0 {
		return client.Job{}, fmt.Errorf("%s cannot be given with a job file; put it in the file", extra[0])
	}
	var spec jobspec.Job
	if err := readYAML(c.Command, f.file, &spec); err != nil {
		return client.Job{}, err
	}
	spec.Name = cmp.Or(f.spec.Name, spec.Name, strings.TrimSuffix(filepath.Base(f.file), filepath.Ext(f.file)))
	spec.Key, spec.Queue, spec.After = cmp.Or(f.spec.Key, spec.Key), cmp.Or(f.spec.Queue, spec.Queue), append(spec.After, f.spec.After...)
	if c.Flags().Changed("priority") {
		spec.Priority = f.spec.Priority
	}
	job, err := spec.Build()
	if err == nil {
		err = load.add(c.ctx, &job, spec.Cargo, filepath.Dir(f.file))
	}
	return job, events.Within(f.file, err)
}
