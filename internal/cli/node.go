package cli

import "github.com/spf13/cobra"

func (c *cli) node() *cobra.Command {
	gpus := &cobra.Command{Use: "gpus NODE", Short: "Take a node's GPUs out of service, or put them back", Args: cobra.ExactArgs(1)}
	faulty := gpus.Flags().IntSlice("faulty", nil, "never give out the GPUs with these numbers")
	sound := gpus.Flags().IntSlice("sound", nil, "give them out again")
	gpus.MarkFlagsOneRequired("faulty", "sound")
	gpus.MarkFlagsMutuallyExclusive("faulty", "sound")
	gpus.RunE = c.connected(func(c *call) error {
		return c.weft.MarkGPUs(c.ctx, c.args[0], len(*faulty) > 0, append(*faulty, *sound...)...)
	})
	return parent("node", "Change a node", gpus, c.drain(),
		&cobra.Command{
			Use: "resume NODE", Short: "Put a drained node back in service", Args: cobra.ExactArgs(1),
			RunE: c.connected(func(c *call) error { return c.weft.Resume(c.ctx, c.args[0]) }),
		},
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

func (c *cli) drain() *cobra.Command {
	command := &cobra.Command{Use: "drain NODE", Short: "Send no new work to a host, or to one agent as HOST:AGENT", Args: cobra.ExactArgs(1)}
	deadline := command.Flags().Duration("deadline", 0, "evict what still runs there after this long (default: let it finish)")
	command.RunE = c.connected(func(c *call) error {
		if !command.Flags().Changed("deadline") {
			return c.weft.Drain(c.ctx, c.args[0], nil)
		}
		return c.weft.Drain(c.ctx, c.args[0], deadline)
	})
	return command
}
