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

func (c *cli) node() *cobra.Command {
	gpus := &cobra.Command{Use: "gpus NODE", Short: "Take a node's GPUs out of service, or put them back", Args: cobra.ExactArgs(1)}
	faulty := gpus.Flags().IntSlice("faulty", nil, "never give out the GPUs with these numbers")
	sound := gpus.Flags().IntSlice("sound", nil, "give them out again")
	gpus.MarkFlagsOneRequired("faulty", "sound")
	gpus.MarkFlagsMutuallyExclusive("faulty", "sound")
	gpus.RunE = c.connected(func(c *call) error {
		return c.weft.MarkGPUs(c.ctx, c.args[0], len(*faulty) > 0, append(*faulty, *sound...)...)
	})
	return parent("node", "Change a node", gpus,
		&cobra.Command{
			Use: "set NODE KEY=VALUE...", Short: "Set attributes that requests can match; an empty value removes one", Args: cobra.MinimumNArgs(2),
			RunE: c.connected(func(c *call) error {
				attributes, err := pairArguments(c.args[1:])
				if err != nil {
					return err
				}
				return c.weft.SetAttributes(c.ctx, c.args[0], attributes)
			}),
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
