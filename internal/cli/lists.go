package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

func (c *cli) status() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the controllers; fail if none leads", Args: cobra.NoArgs,
		RunE: c.connected(func(c *call) error {
			status, err := c.weft.Status(c.ctx)
			if err != nil {
				return err
			}
			err = c.show(status, func(w io.Writer) {
				table(w, status.Controllers, "CONTROLLER ROLE APPLIED HASH", func(info events.ControllerInfo) []any {
					return []any{info.Name, info.Role, info.AppliedIndex, info.StateHash}
				})
			})
			if err == nil && status.Leader == "" {
				err = errors.New(transport.NoQuorum)
			}
			return err
		}),
	}
}

func (c *cli) apps() *cobra.Command {
	command := &cobra.Command{Use: "apps", Short: "List applications", Args: cobra.NoArgs}
	all := command.Flags().BoolP("all", "a", false, "ended ones too")
	command.RunE = c.connected(func(c *call) error {
		apps, err := c.weft.Apps(c.ctx, *all)
		if err != nil {
			return err
		}
		return showList(c, apps, "ID NAME USER QUEUE STATE WAITING LIVE DONE FAILED TIME", func(a client.AppInfo) []any {
			done := ""
			if a.Kind == events.PlainJob {
				done = fmt.Sprintf("%d/%d", a.Tasks.Succeeded, a.Tasks.Total)
			}
			return []any{a.ID, a.Name, a.User, a.Queue, a.State, a.Tasks.Waiting, a.Tasks.Live, done, a.Tasks.Failed, span(a.Started, a.Finished)}
		})
	})
	return command
}

func (c *cli) containers() *cobra.Command {
	command := &cobra.Command{Use: "containers", Short: "List containers", Args: cobra.NoArgs}
	all := command.Flags().BoolP("all", "a", false, "ended ones too")
	app := command.Flags().String("app", "", "only those of the application with this `ID`")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("app", completeApp))
	command.RunE = c.connected(func(c *call) error {
		filter := client.ContainerFilter{All: *all}
		if c.Flags().Changed("app") {
			found, err := c.app(*app)
			if err != nil {
				return err
			}
			filter.App = found.ID
		}
		containers, err := c.weft.Containers(c.ctx, filter)
		if err != nil {
			return err
		}
		return showList(c, containers, "ID APP STAGE INDEX NODE STATE RESOURCES TIME EXIT CAUSE", func(k client.ContainerInfo) []any {
			var exit any = ""
			if k.ExitCode != nil {
				exit = *k.ExitCode
			}
			return []any{k.ID, k.App, k.Stage, k.Index, k.Node, k.State, k.Resources, span(k.Granted, k.Ended), exit, k.Cause}
		})
	})
	return command
}

func (c *cli) nodes() *cobra.Command {
	return &cobra.Command{
		Use: "nodes", Short: "List nodes", Args: cobra.NoArgs,
		RunE: c.connected(func(c *call) error {
			nodes, err := c.weft.Nodes(c.ctx)
			if err != nil {
				return err
			}
			return showList(c, nodes, "NAME STATE RACK LABEL CONTAINERS USED CAPACITY", func(n client.NodeInfo) []any {
				if n.Silent {
					n.State += " (silent)"
				}
				return []any{n.Name, n.State, n.Rack, n.Label, n.Containers, n.Used, n.Capacity}
			})
		}),
	}
}
