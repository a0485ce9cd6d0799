package agent

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

// Command returns the command line of a node agent.
func Command() *cobra.Command {
	var config Config
	var credential, isolation, runAs string
	supervise := &cobra.Command{
		Use: "supervise DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return supervisor.Serve(args[0]) },
	}
	command := &cobra.Command{
		Use:   "nodeagent --dir DIR --credential FILE",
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
			config.Supervise = append([]string{self}, strings.Fields(supervise.CommandPath())[1:]...)
			if config.Credential, err = transport.LoadCredential(credential); err != nil {
				return err
			}
			return Run(command.Context(), config)
		},
	}
	command.AddCommand(supervise)
	flags := command.Flags()
	flags.StringVar(&config.Dir, "dir", "", "directory for containers and their output")
	flags.StringVar(&credential, "credential", "", "this node's credential, which names it")
	flags.StringVar(&config.Rack, "rack", events.DefaultRack, "this node's rack")
	flags.Var(program.Pairs(&config.Resources), "resources", "capacity in place of what is detected, such as cpu=8,memory=16Gi")
	flags.Var(program.Pairs(&config.Attributes), "attribute", "attributes that requests can match, such as disk=nvme (repeatable)")
	host, _ := os.Hostname() // without one, the cluster uses the node's name
	flags.StringVar(&config.Address, "address", host, "the name or address at which a gang's members reach this machine")
	flags.StringVar(&isolation, "isolation", "auto", IsolationHelp)
	flags.StringVar(&config.Health.Command, "health-check", "", "a shell command; while it fails, the node gets no new work")
	flags.DurationVar(&config.Health.Interval, "health-interval", 10*time.Second, "the pause between health checks")
	flags.DurationVar(&config.Health.Timeout, "health-timeout", time.Minute, "how long a health check may take")
	flags.StringVar(&runAs, "run-as", "submitter", "whose account an agent that is root runs containers as: submitter or agent")
	flags.DurationVar(&config.KeepOutput, "keep-output", 30*24*time.Hour, "how long to keep a container's output after it ends")
	program.Require(command, "dir", "credential")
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
