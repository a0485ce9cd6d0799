package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

const wholePatience = 5 * time.Minute

func (c *cli) status() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show the controllers; fail if none leads", Args: cobra.NoArgs}
	wait := command.Flags().Bool("wait", false, "first wait until every controller votes and has caught up, for 5 minutes or --timeout")
	command.RunE = c.connected(func(call *call) error {
		patience := wholePatience
		if call.Flags().Changed("timeout") {
			patience = c.timeout
		}
		status, err := call.status(*wait, time.Now().Add(patience))
		if err != nil && status.Controllers == nil {
			return err
		}
		if err == nil && status.Leader == "" {
			err = errors.New(transport.NoQuorum)
		}
		return cmp.Or(call.show(status, func(w io.Writer) {
			table(w, status.Controllers, "CONTROLLER ROLE APPLIED HASH ADDRESS RELEASE", func(info events.ControllerInfo) []any {
				return []any{info.Name, info.Role, info.AppliedIndex, info.StateHash, info.Address, info.Release}
			})
			for _, info := range status.Controllers {
				if info.DiskFault != "" {
					say(w, "On %s, %s.\n", info.Name, info.DiskFault)
				}
			}
		}), err)
	})
	return command
}

func (c *call) status(wait bool, deadline time.Time) (client.Status, error) {
	if !wait {
		return c.weft.Status(c.ctx)
	}
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, err := c.weft.CheckWhole(c.ctx)
		if !errors.Is(err, events.Unavailable) {
			return status, err
		}
		if c.ctx.Err() != nil || time.Now().After(deadline) {
			return status, cmp.Or(c.ctx.Err(), fmt.Errorf("gave up waiting: %w", err))
		}
	}
}
