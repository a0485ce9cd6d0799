package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

func (c *cli) labels() *cobra.Command {
	return listing(c, "labels", "List labels, with the capacity of their active nodes", "NAME KIND NODES USED CAPACITY",
		func(c *call) ([]events.LabelInfo, error) { return c.weft.Labels(c.ctx) },
		func(l events.LabelInfo) []any {
			return []any{l.Name, map[bool]string{true: "exclusive", false: "shared"}[l.Exclusive], l.ActiveNodes, l.Used, l.Capacity}
		})
}

func (c *cli) label() *cobra.Command {
	add := &cobra.Command{Use: "add NAME...", Short: "Make labels", Args: cobra.MinimumNArgs(1)}
	shared := add.Flags().Bool("shared", false, "lend the label's idle nodes to work that names no label")
	add.RunE = c.connected(func(c *call) error { return c.weft.AddLabels(c.ctx, *shared, c.args...) })
	return parent("label", "Divide the nodes into partitions", add,
		&cobra.Command{
			Use: "set NODE=LABEL...", Short: "Label hosts, or single agents as HOST:AGENT; an empty label clears", Args: cobra.MinimumNArgs(1),
			RunE: c.connected(func(c *call) error {
				byNode, err := pairArguments(c.args)
				if err != nil {
					return err
				}
				return c.weft.SetLabels(c.ctx, byNode)
			}),
		},
		&cobra.Command{
			Use: "remove NAME...", Short: "Remove labels, leaving their nodes with none", Args: cobra.MinimumNArgs(1),
			RunE: c.connected(func(c *call) error { return c.weft.RemoveLabels(c.ctx, c.args...) }),
		})
}

func pairArguments(args []string) (pairs map[string]string, err error) {
	for _, arg := range args {
		name, value, found := strings.Cut(arg, "=")
		if !found {
			return nil, fmt.Errorf("%q has no =", arg)
		}
		if err := program.AddPair(&pairs, name, strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}
