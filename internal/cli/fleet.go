package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
)

func simulateNodes() *cobra.Command {
	command := &cobra.Command{Use: "nodes", Short: "Give a test cluster nodes that take work and run nothing, until interrupted", Args: cobra.NoArgs}
	var fleet agent.Fleet
	command.Flags().IntVar(&fleet.Count, "count", 1000, "how many nodes")
	command.Flags().Var(program.Pairs(&fleet.Offer), "resources", "each node's capacity (default cpu=32,memory=128Gi)")
	authority := command.Flags().String("authority", "", "a controller's credential `FILE` (default: the dev cluster's)")
	command.RunE = onDev(func(cluster *dev.Cluster, command *cobra.Command, _ []string) (err error) {
		if fleet.Count < 1 || fleet.Count > events.MaxNodes {
			return fmt.Errorf("--count must be from 1 to %d", events.MaxNodes)
		}
		if len(fleet.Offer) == 0 {
			fleet.Offer = resources.Amounts{"cpu": "32", "memory": "128Gi"}
		}
		fleet.Issue, err = dev.Issuer(cmp.Or(*authority, cluster.Authority()))
		if errors.Is(err, fs.ErrNotExist) && *authority == "" {
			return fmt.Errorf(`there is no dev cluster in %s; start one with "weft dev up --nodes 0", or give --authority`, cluster.Home)
		} else if err != nil {
			return err
		}
		return fleet.Run(command.Context(), func() { say(command.ErrOrStderr(), "%d simulated nodes are up.\n", fleet.Count) })
	})
	return command
}
