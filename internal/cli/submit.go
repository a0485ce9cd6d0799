package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

func (c *cli) submit() *cobra.Command {
	command := &cobra.Command{
		Use:     "submit [flags] {-- COMMAND [ARG...] | -f FILE}",
		Short:   "Submit a job and print its id",
		Example: `  weft submit --count 100 --memory 2Gi -- sh -c 'render --frame $WEFT_INDEX'`,
	}
	flags := addJobFlags(command)
	command.RunE = c.connected(func(c *call) error {
		job, done, err := flags.jobUnlessDry(c)
		if done {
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

// hintAfter is how long run stays silent about a job that waits.
const hintAfter = 3 * time.Second

func (c *cli) run() *cobra.Command {
	command := &cobra.Command{
		Use:     "run [flags] {-- COMMAND [ARG...] | -f FILE}",
		Short:   "Run a job, show its output and exit with its code",
		Long:    "Run a job, show its output and exit with its code. Interrupting this kills the job.",
		Example: "  weft run --cpu 2 --memory 4Gi --file train.py -- python3 train.py",
	}
	flags := addJobFlags(command)
	prefix := addPrefixFlag(command)
	command.RunE = c.connected(func(c *call) error {
		job, done, err := flags.jobUnlessDry(c)
		if done {
			return err
		}
		// An interrupt must not leave a job running whose id was never learned.
		uninterrupted := context.WithoutCancel(c.ctx)
		id, err := c.weft.Submit(uninterrupted, job)
		if err != nil {
			return err
		}
		hint := time.AfterFunc(hintAfter, func() {
			if app, err := c.weft.App(c.ctx, id); err == nil && app.State == events.AppPending {
				c.weft.Notes(fmt.Sprintf("application %d has not started; \"weft why %[1]d\" says why", id))
			}
		})
		defer hint.Stop()
		app, err := c.follow(id, *prefix)
		switch {
		case c.ctx.Err() != nil:
			return program.Exit{Code: 130, Cause: errors.Join(fmt.Errorf("interrupted; killing application %d", id), c.weft.Kill(uninterrupted, id))}
		case errors.Is(err, events.NotFound):
			return err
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
