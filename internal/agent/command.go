package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/launcher"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
)

// Command returns the command line of a node agent.
func Command() *cobra.Command {
	var config Config
	var credential, isolation, runAs, startSupervisor, topologyScript, topologyTable string
	credentialPath := func() string { return cmp.Or(credential, filepath.Join(config.Dir, credentialFile)) }
	supervise := &cobra.Command{
		Use: "supervise", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return serveSupervisor(config.Dir) },
	}
	launch := launcher.Command()
	command := &cobra.Command{
		Use:   "nodeagent",
		Short: "Offer this machine to a cluster and run its containers",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if config.Isolate, err = ParseIsolation(isolation); err != nil {
				return err
			}
			if config.Health.Interval <= 0 || config.Health.Timeout <= 0 || config.KeepOutput <= 0 {
				return errors.New("--health-interval, --health-timeout and --keep-output must be positive")
			}
			if runAs != "submitter" && runAs != "agent" {
				return fmt.Errorf("--run-as is %q; it must be submitter or agent", runAs)
			}
			config.AsSubmitter = runAs == "submitter" && os.Geteuid() == 0
			if config.HadoopPort < 0 || config.HadoopPort >= math.MaxUint16 {
				return fmt.Errorf("--hadoop-port is %d; it must be from 1 to %d", config.HadoopPort, math.MaxUint16-1)
			}
			argv := func(own *cobra.Command, args ...string) []string {
				return slices.Concat([]string{self}, strings.Fields(own.CommandPath())[1:], args)
			}
			config.Launcher = argv(launch)
			if config.Supervise = strings.Fields(startSupervisor); len(config.Supervise) == 0 {
				config.Supervise = argv(supervise, "--dir", config.Dir)
			}
			if config.Keyring, err = transport.Open(credentialPath()); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf(`there is no credential at %s; get one with "nodeagent join"`, credentialPath())
			} else if err != nil {
				return err
			}
			if topologyScript+topologyTable != "" {
				if config.Rack, err = rackFrom(command.Context(), topologyScript, topologyTable, config.Address, events.Host(config.Keyring.Self().Name)); err != nil {
					return err
				}
			}
			return Run(command.Context(), config)
		},
	}
	command.AddCommand(supervise, launch, joinCommand(credentialPath, command.RunE))
	program.AddLogFlag(command)
	flags := command.PersistentFlags()
	flags.StringVar(&config.Dir, "dir", "/var/lib/weft/node", "directory for the credential, containers and their output")
	flags.StringVar(&credential, "credential", "", "this node's credential, if it is not in the directory")
	flags.StringVar(&config.Rack, "rack", events.DefaultRack, "this node's rack")
	flags.StringVar(&topologyScript, "topology-script", "", "find the rack by running Hadoop's topology `SCRIPT`")
	flags.StringVar(&topologyTable, "topology-table", "", "find the rack in Hadoop's topology `FILE`")
	command.MarkFlagsMutuallyExclusive("rack", "topology-script", "topology-table")
	flags.Var(program.Pairs(&config.Resources), "resources", "capacity in place of what is detected, such as cpu=8,memory=16Gi")
	flags.Var(program.Pairs(&config.Attributes), "attribute", "attributes that requests can match, such as disk=nvme (repeatable)")
	host, _ := os.Hostname() // without one, the cluster uses the node's name
	flags.StringVar(&config.Address, "address", host, "the name or address at which a gang's members and Hadoop's masters reach this machine")
	flags.IntVar(&config.HadoopPort, "hadoop-port", 0, "the `PORT` for Hadoop's masters; the next is for MapReduce's shuffle (default: as last time, or the first free from 7410)")
	flags.StringVar(&isolation, "isolation", "auto", IsolationHelp)
	flags.StringVar(&config.Health.Command, "health-check", "", "a shell command; while it fails, the node gets no new work")
	flags.DurationVar(&config.Health.Interval, "health-interval", 10*time.Second, "the pause between health checks")
	flags.DurationVar(&config.Health.Timeout, "health-timeout", time.Minute, "how long a health check may take")
	flags.StringVar(&startSupervisor, "start-supervisor", "", "a `COMMAND` that runs the containers' supervisor as a service of its own, and waits for it")
	flags.StringVar(&runAs, "run-as", "submitter", "whose account an agent that is root runs containers as: submitter or agent")
	flags.DurationVar(&config.KeepOutput, "keep-output", 30*24*time.Hour, "how long to keep a container's output after it ends")
	flags.Var(newSizeFlag(&config.KeepOutputSize, 20<<30, 0), "keep-output-size", "how much output to keep in all; that of the containers that ended first goes first")
	flags.Var(newSizeFlag(&config.MaxOutput, 256<<20, minMaxOutput), "max-output", "how much to keep of each stream of a container; past this its middle is dropped")
	flags.Var(newSizeFlag(&config.CacheSize, 20<<30, 0), "cache-size", "how much of jobs' shipped files to keep for their next containers, and how much of each user's Hadoop resources")
	return command
}

// IsolationHelp describes the --isolation flag.
const IsolationHelp = "auto holds containers to their size by cgroups, if this user may; none does not"

// ParseIsolation reads the --isolation flag.
func ParseIsolation(text string) (isolate bool, err error) {
	if text != "auto" && text != "none" {
		return false, fmt.Errorf("--isolation is %q; it must be auto or none", text)
	}
	return text == "auto", nil
}
