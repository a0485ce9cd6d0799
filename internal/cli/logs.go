package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
)

const (
	maxFollowed = 512 // containers at once; the others' output waits its turn
	readAhead   = 32  // containers whose first output is fetched before their turn
)

func addPrefixFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("prefix", false, "start each line of output with its task")
}

func (c *cli) logs() *cobra.Command {
	command := &cobra.Command{
		Use:   "logs ID",
		Short: "Show the output of an application's containers",
		Long:  "Show the output of an application's containers: what they wrote to standard output there, and likewise standard error.",
		Args:  cobra.ExactArgs(1), ValidArgsFunction: completeApp,
	}
	follow := command.Flags().BoolP("follow", "f", false, "go on until the application has ended")
	only := command.Flags().Uint64("container", 0, "only this container")
	prefix := addPrefixFlag(command)
	command.RunE = c.connected(func(c *call) error {
		app, err := c.app(c.args[0])
		if err != nil {
			return err
		}
		if *follow && *only == 0 {
			_, err := c.follow(app.ID, *prefix)
			return err
		}
		containers, err := c.weft.Containers(c.ctx, client.ContainerFilter{App: app.ID, All: true})
		if err != nil {
			return err
		}
		if *only != 0 {
			containers = slices.DeleteFunc(containers, func(info client.ContainerInfo) bool { return uint64(info.ID) != *only })
			if len(containers) == 0 {
				return fmt.Errorf("application %d has no container %d", app.ID, *only)
			}
		}
		return c.copyInOrder(containers, *follow, &printer{call: c, prefix: *prefix, whole: len(containers) > 1})
	})
	return command
}

// copyInOrder prints each container's output in one piece.
func (c *call) copyInOrder(containers []client.ContainerInfo, follow bool, p *printer) error {
	copying, ctx := errgroup.WithContext(c.ctx)
	copying.SetLimit(readAhead)
	turn := make(chan struct{})
	close(turn)
	for _, container := range containers {
		mine, next := turn, make(chan struct{})
		turn = next
		copying.Go(func() error {
			defer func() { <-mine; close(next) }()
			return p.copy(ctx, container, follow, mine)
		})
	}
	return errors.Join(copying.Wait(), p.missing)
}

// follow prints output as it comes, until the application is done.
func (c *call) follow(id client.AppID, prefix bool) (app client.AppInfo, err error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(maxFollowed)
	filter := client.ContainerFilter{App: id, All: true}
	var p *printer
	for app, err = range c.weft.Watch(ctx, id, 0) {
		if p == nil {
			p = &printer{call: c, prefix: prefix, whole: app.Tasks.Total != 1 || app.Kind != events.PlainJob}
		}
		var containers []client.ContainerInfo
		for again := err == nil; again; again = errors.Is(err, events.Unavailable) && ctx.Err() == nil {
			containers, err = c.weft.Containers(ctx, filter) // the job outlasts an outage, and so does this
		}
		if err != nil {
			cancel()
			break
		}
		for _, container := range containers {
			filter.After = container.ID
			copying.Go(func() error { return p.copy(ctx, container, true, nil) })
		}
	}
	if failed := copying.Wait(); failed != nil && !errors.Is(failed, context.Canceled) {
		return app, failed
	}
	if p.missing != nil {
		say(c.ErrOrStderr(), "weft: %v\n", p.missing)
	}
	return app, err
}

// printer merges containers' output into the command's own.
type printer struct {
	call    *call
	prefix  bool
	whole   bool // keep lines whole, because several containers write
	mu      sync.Mutex
	missing error // the first output that could not be had
}

// copy prints one container's output, once turn is closed if it is not nil.
func (p *printer) copy(ctx context.Context, container client.ContainerInfo, follow bool, turn <-chan struct{}) error {
	stdout := &lines{to: p.call.OutOrStdout(), mu: &p.mu, turn: turn, whole: p.whole || p.prefix}
	if p.prefix {
		stdout.prefix = fmt.Sprintf("[%s] ", strings.TrimSpace(fmt.Sprint(container.Stage, " ", container.Index)))
	}
	stderr := *stdout
	stderr.to = p.call.ErrOrStderr()
	err := p.call.weft.Output(ctx, container.ID, follow, stdout, &stderr)
	if errors.Is(err, events.NodeDown) || errors.Is(err, events.NotFound) {
		p.mu.Lock()
		p.missing, err = cmp.Or(p.missing, err), nil
		p.mu.Unlock()
	}
	return errors.Join(err, stdout.finish(), stderr.finish())
}
