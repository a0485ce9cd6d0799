package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/internal/program"
)

func (c *cli) submit() *cobra.Command {
	command := &cobra.Command{
		Use:     "submit [flags] -- COMMAND [ARG...]",
		Short:   "Submit a job and print its id",
		Example: `  weft submit --count 100 --memory 2Gi -- sh -c 'render --frame $WEFT_INDEX'`,
	}
	flags := addJobFlags(command)
	command.RunE = c.connected(func(c *call) error {
		job, err := flags.build(c.args)
		if err != nil {
			return err
		}
		id, err := c.weft.Submit(c.ctx, job)
		if err != nil {
			return err
		}
		return c.show(map[string]client.AppID{"id": id}, func(w io.Writer) { say(w, "%d\n", id) })
	})
	return command
}

func (c *cli) run() *cobra.Command {
	command := &cobra.Command{
		Use:     "run [flags] -- COMMAND [ARG...]",
		Short:   "Run a job, show its output and exit with its code",
		Long:    "Run a job, show its output and exit with its code. Interrupting this kills the job.",
		Example: "  weft run --cpu 2 --memory 4Gi -- python3 train.py",
	}
	flags := addJobFlags(command)
	prefix := addPrefixFlag(command)
	command.RunE = c.connected(func(c *call) error {
		job, err := flags.build(c.args)
		if err != nil {
			return err
		}
		// An interrupt must not leave a job running whose id was never learned.
		uninterrupted := context.WithoutCancel(c.ctx)
		id, err := c.weft.Submit(uninterrupted, job)
		if err != nil {
			return err
		}
		app, err := c.follow(id, *prefix)
		switch {
		case c.ctx.Err() != nil:
			return program.Exit{Code: 130, Cause: errors.Join(fmt.Errorf("interrupted; killing application %d", id), c.weft.Kill(uninterrupted, id))}
		case err != nil:
			return fmt.Errorf("application %d goes on: %w", id, err)
		}
		if err := outcome(app); err != nil {
			return program.Exit{Code: max(app.ExitCode, 1), Cause: err}
		}
		return nil
	})
	return command
}
