package cli

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
)

func devCommand() *cobra.Command {
	return parent("dev", "Run a whole cluster on this machine", devUp(), devStart(),
		&cobra.Command{
			Use: "kill NAME...", Short: "SIGKILL controllers or node agents; containers go on",
			Args: cobra.MinimumNArgs(1), ValidArgsFunction: completeDevName,
			RunE: onDev(func(cluster *dev.Cluster, _ *cobra.Command, names []string) error { return cluster.Kill(names...) }),
		},
		&cobra.Command{
			Use: "down", Short: "Stop everything, containers too, and keep the data", Args: cobra.NoArgs,
			RunE: onDev(func(cluster *dev.Cluster, _ *cobra.Command, _ []string) error { return cluster.Down() }),
		})
}

func devCluster() (*dev.Cluster, error) {
	home, err := client.Home()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	return &dev.Cluster{Home: home, Controller: []string{self, "controller"}, Agent: []string{self, "nodeagent"}}, err
}

func onDev(run func(*dev.Cluster, *cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cluster, err := devCluster()
		if err != nil {
			return err
		}
		return run(cluster, command, args)
	}
}

func completeDevName(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if cluster, err := devCluster(); err == nil {
		names, _ = cluster.Names() // then there is nothing to offer
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func devUp() *cobra.Command {
	command := &cobra.Command{Use: "up", Short: "Start the cluster of WEFT_HOME, or resume it", Args: cobra.NoArgs}
	var options dev.Options
	flags := command.Flags()
	flags.SortFlags = false
	controllers := flags.Int("controllers", 1, "1, 3 or 5")
	nodes := flags.Int("nodes", 1, "how many node agents")
	racks := flags.Int("racks", 1, "how many racks to deal the nodes to")
	flags.Var(program.Pairs(&options.Resources), "resources", "each node's capacity in place of what is detected, such as cpu=8,memory=16Gi")
	nodeTimeout := flags.Duration("node-timeout", time.Minute, "how long a node may be silent before it is lost")
	flags.StringVar(&options.Isolation, "isolation", "", agent.IsolationHelp+" (default auto)")
	config := flags.String("config", "", "a cluster `FILE` to apply")
	command.RunE = onDev(func(cluster *dev.Cluster, command *cobra.Command, _ []string) error {
		if flags.Changed("config") {
			options.Config = new(events.Config)
			if err := readYAML(command, *config, options.Config); err != nil {
				return err
			}
		}
		if *controllers < 1 || *racks < 1 || *nodeTimeout <= 0 {
			return errors.New("--controllers, --racks and --node-timeout must be positive")
		}
		// A cluster that is resumed keeps whatever is not given again.
		if flags.Changed("controllers") {
			options.Controllers = *controllers
		}
		if flags.Changed("nodes") {
			options.Nodes = nodes
		}
		if flags.Changed("racks") {
			options.Racks = *racks
		}
		if flags.Changed("node-timeout") {
			options.NodeTimeout = *nodeTimeout
		}
		if err := cluster.Up(command.Context(), options); err != nil {
			return err
		}
		names, err := cluster.Names()
		say(command.ErrOrStderr(), "The dev cluster is up: %s. Its data is in %s.\n", strings.Join(names, " "), cluster.Home)
		return err
	})
	return command
}

func devStart() *cobra.Command {
	var offer resources.Amounts
	command := &cobra.Command{
		Use: "start NAME", Short: "Start a controller or node agent again on its data",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeDevName,
		RunE: onDev(func(cluster *dev.Cluster, _ *cobra.Command, args []string) error {
			return cluster.Start(args[0], offer)
		}),
	}
	command.Flags().Var(program.Pairs(&offer), "resources", "the node's capacity from now on")
	return command
}
