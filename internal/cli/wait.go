package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

func (c *cli) wait() *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for an application; exit 0 if it succeeded",
		Args:  cobra.ExactArgs(1), ValidArgsFunction: completeApp,
		RunE: c.connected(func(c *call) error {
			if timeout != 0 {
				var cancel context.CancelFunc
				c.ctx, cancel = context.WithTimeout(c.ctx, timeout)
				defer cancel()
				c.weft.Timeout = timeout
			}
			app, err := c.app(c.args[0])
			if err == nil {
				app, err = c.awaitWithProgress(app)
			}
			if errors.Is(err, context.DeadlineExceeded) {
				return program.Exit{Code: 124, Cause: fmt.Errorf("application %d was still %s after %v", app.ID, app.State, timeout)}
			}
			if err != nil {
				return err
			}
			return errors.Join(c.show(app, func(io.Writer) {}), outcome(app))
		}),
	}
	command.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, with exit code 124 (default: never)")
	return command
}

// awaitWithProgress draws a bar if there are many tasks and someone to see it.
func (c *call) awaitWithProgress(app client.AppInfo) (_ client.AppInfo, err error) {
	if app.Done() {
		return app, nil
	}
	if app.Tasks.Total < 2 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return c.weft.Wait(c.ctx, app.ID)
	}
	bar := progressbar.NewOptions(app.Tasks.Total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(24), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
	defer say(os.Stderr, "\n")
	for app, err = range c.weft.Watch(c.ctx, app.ID, 200*time.Millisecond) {
		bar.Describe(fmt.Sprintf("%d running, %d waiting, %d failed", app.Tasks.Live, app.Tasks.Waiting, app.Tasks.Failed))
		_ = bar.Set(app.Tasks.Succeeded + app.Tasks.Failed) // only decoration
	}
	return app, err
}

// outcome is nil if an application has succeeded, and otherwise says how it ended.
func outcome(app client.AppInfo) error {
	switch {
	case app.State == events.AppSucceeded:
		return nil
	case app.State == events.AppKilled:
		return fmt.Errorf("application %d was %s", app.ID, app.Message)
	case app.Tasks.Failed > 1:
		return fmt.Errorf("application %d: %d of %d tasks failed; first, %s", app.ID, app.Tasks.Failed, app.Tasks.Total, app.Message)
	}
	return fmt.Errorf("application %d: %s", app.ID, app.Message)
}

// killPatience outlasts the grace that containers get between SIGTERM and SIGKILL.
const killPatience = 15 * time.Second

func (c *cli) kill() *cobra.Command {
	return &cobra.Command{
		Use:   "kill ID...",
		Short: "Kill applications and wait until their containers are gone",
		Args:  cobra.MinimumNArgs(1), ValidArgsFunction: completeApp,
		RunE: c.connected(func(c *call) error {
			apps := make([]client.AppInfo, len(c.args))
			for i, arg := range c.args { // all first, so that a mistake kills nothing
				var err error
				if apps[i], err = c.app(arg); err != nil {
					return err
				}
			}
			for _, app := range apps {
				if err := c.weft.Kill(c.ctx, app.ID); err != nil {
					return err
				}
			}
			ctx, cancel := context.WithTimeout(c.ctx, killPatience)
			defer cancel()
			for i, app := range apps {
				if done, err := c.weft.Wait(ctx, app.ID); err == nil {
					apps[i] = done
				} else {
					apps[i].State = events.AppKilled
					say(c.ErrOrStderr(), "application %d is killed, but not all of its nodes have said that its containers are gone\n", app.ID)
				}
			}
			return c.show(apps, func(io.Writer) {})
		}),
	}
}
