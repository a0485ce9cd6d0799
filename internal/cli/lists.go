package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

func (c *cli) apps() *cobra.Command {
	var all bool
	var now time.Time
	command := listing(c, "apps", "List applications", "ID NAME USER QUEUE STATE WAITING LIVE DONE FAILED TIME",
		func(c *call) ([]client.AppInfo, error) {
			now = c.now()
			return c.weft.Apps(c.ctx, all)
		},
		func(a client.AppInfo) []any {
			done := ""
			if a.Kind == events.PlainJob {
				done = fmt.Sprintf("%d/%d", a.Tasks.Succeeded, a.Tasks.Total)
			}
			return []any{a.ID, a.Name, a.User, a.Queue, a.State, a.Tasks.Waiting, a.Tasks.Live, done, a.Tasks.Failed, span(a.Started, a.Finished, now)}
		})
	command.Flags().BoolVarP(&all, "all", "a", false, "ended ones too")
	return command
}

func (c *cli) containers() *cobra.Command {
	var filter client.ContainerFilter
	var app string
	var now time.Time
	command := listing(c, "containers", "List containers", "ID APP STAGE INDEX NODE STATE RESOURCES TIME EXIT CAUSE",
		func(c *call) ([]client.ContainerInfo, error) {
			now = c.now()
			if c.Flags().Changed("app") {
				found, err := c.app(app)
				if err != nil {
					return nil, err
				}
				filter.App = found.ID
			}
			return c.weft.Containers(c.ctx, filter)
		},
		func(k client.ContainerInfo) []any {
			var exit, cause any = "", k.Cause
			if k.Cause == events.CausePreempted {
				cause = fmt.Sprint("preempted by ", k.PreemptedBy)
			}
			if k.ExitCode != nil {
				exit = *k.ExitCode
			}
			return []any{k.ID, k.App, k.Stage, k.Index, k.Node, k.State, k.Resources, span(k.Granted, k.Ended, now), exit, cause}
		})
	command.Flags().BoolVarP(&filter.All, "all", "a", false, "ended ones too")
	command.Flags().StringVar(&app, "app", "", "only those of the application with this `ID`")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("app", completeApp))
	return command
}

func (c *cli) nodes() *cobra.Command {
	return listing(c, "nodes", "List nodes", "NAME STATE RACK LABEL ATTRIBUTES ENFORCES CONTAINERS USED CAPACITY",
		func(c *call) ([]client.NodeInfo, error) {
			nodes, err := c.weft.Nodes(c.ctx)
			if i := slices.IndexFunc(nodes, func(n client.NodeInfo) bool { return len(n.Ignored) > 0 }); i >= 0 {
				c.weft.Notes(fmt.Sprintf("%s offers %s, which counts once the cluster file defines it", nodes[i].Name, strings.Join(nodes[i].Ignored, ", ")))
			}
			return nodes, err
		},
		func(n client.NodeInfo) []any {
			if n.Unhealthy != "" {
				n.State += events.NodeState(" (" + n.Unhealthy + ")")
			}
			if n.Silent {
				n.State += " (silent)"
			}
			for _, app := range n.ReservedFor {
				n.State += events.NodeState(fmt.Sprintf(" (reserved for %d)", app))
			}
			for i, device := range n.GPUs {
				if device.Faulty {
					n.State += events.NodeState(fmt.Sprintf(" (GPU %d faulty)", i))
				}
			}
			return []any{n.Name, n.State, n.Rack, n.Label, program.Pairs(&n.Attributes), strings.Join(n.Enforces, ","), n.Containers, n.Used, n.Capacity}
		})
}
