package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
)

const upTimeout = time.Minute

// Options shape a cluster. What is left at zero stays as the home has it, or
// takes its default.
type Options struct {
	Controllers int
	Nodes       *int
	Racks       int
	Resources   resources.Amounts
	Isolation   string
	NodeTimeout time.Duration
	Config      *events.Config
}

func (o *Options) configOver(current events.Config) events.Config {
	config := *cmp.Or(o.Config, &current)
	config.Timeouts.Node = cmp.Or(o.NodeTimeout, config.Timeouts.Node)
	return config
}

// Up starts whatever is not running, and returns once work can run.
func (c *Cluster) Up(ctx context.Context, options Options) error {
	if err := (&events.Configure{Config: options.configOver(events.Config{})}).Check(); err != nil {
		return err
	}
	// Ports that were free when they were chosen can be taken before they are bound.
	err := c.up(ctx, options)
	for tries := 1; tries < 3 && err != nil && strings.Contains(err.Error(), syscall.EADDRINUSE.Error()); tries++ {
		err = c.up(ctx, options)
	}
	return err
}

func (c *Cluster) up(ctx context.Context, options Options) error {
	return c.locked(func(p *plan) error {
		names, before := c.commands(p)
		wasDown := !slices.ContainsFunc(names, func(name string) bool { return c.PID(name) != 0 })
		ports := slices.Clone(p.Ports)
		if err := program.Steps(
			func() error { return p.amend(options) },
			func() error { return c.choosePorts(p, wasDown) },
			func() error {
				if len(ports) == 0 {
					return c.found(p)
				} else if !slices.Equal(ports, p.Ports) {
					return c.moveControllers(p)
				}
				return nil
			},
			func() error { return c.save(p) },
			func() error { return c.writeCredentials(p) },
		); err != nil {
			return err
		}
		err := c.bringUp(ctx, p, before, options)
		if err != nil && wasDown {
			err = errors.Join(err, c.down(p))
		}
		return err
	})
}

// choosePorts replaces ports that are not free, while no process relies on them.
func (c *Cluster) choosePorts(p *plan, down bool) (err error) {
	for i, port := range p.Ports {
		if port == 0 || down && !portsFree(port) {
			if p.Ports[i], err = pickPorts(p.Ports); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) bringUp(ctx context.Context, p *plan, before map[string][]string, options Options) error {
	ctx, cancel := context.WithTimeout(ctx, upTimeout)
	defer cancel()
	names, argv := c.commands(p)
	started := map[string]events.WallTime{}
	launch := func(name string) error {
		if !slices.Equal(before[name], argv[name]) {
			if err := c.process(name).end(syscall.SIGTERM); err != nil {
				return err
			}
		}
		if c.PID(name) != 0 {
			return nil
		}
		started[name] = events.WallTime(time.Now().UnixMilli())
		return c.process(name).start(argv[name])
	}
	weft, err := client.ConnectFile(client.CredentialPath(c.Home))
	if err != nil {
		return err
	}
	defer weft.Close()
	if options.Config == nil {
		weft.Notes = func(string) {} // they were given when it was first applied
	}
	weft.Timeout = time.Second // so that a process that has died is soon noticed

	// Configuration comes before the nodes, which may offer types that it defines.
	controllers := names[:len(p.Ports)]
	if err := c.startAll(ctx, controllers, launch, func() error { return ready(ctx, weft, options) }); err != nil {
		return err
	}
	for i, name := range names[len(p.Ports):] { // one by one, so that n1 is node 1
		if err := c.startAll(ctx, []string{name}, launch, func() error { return registered(ctx, weft, nodeName(i), started[name]) }); err != nil {
			return err
		}
	}
	return nil
}

// startAll launches processes and waits until check passes.
func (c *Cluster) startAll(ctx context.Context, names []string, launch func(string) error, check func() error) error {
	for _, name := range names {
		if err := launch(name); err != nil {
			return err
		}
	}
	for {
		err := check()
		if !errors.Is(err, events.Unavailable) {
			return err
		}
		for _, name := range names {
			if own := c.process(name); own.pid() == 0 {
				return fmt.Errorf("%s has stopped: %s (see %s)", name, own.lastWords(), own.log())
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the cluster did not come up: %w (see the logs under %s)", err, c.dir())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func ready(ctx context.Context, weft *client.Client, options Options) error {
	current, err := weft.Config(ctx)
	if err == nil {
		err = weft.Configure(ctx, options.configOver(current))
	}
	if err != nil {
		return err
	}
	status, err := weft.Status(ctx)
	for _, controller := range status.Controllers {
		if controller.Version == 0 || len(controller.Hears) < len(status.Controllers) {
			return events.Refuse(events.Unavailable, "%s has not joined", controller.Name)
		}
	}
	return err
}

func registered(ctx context.Context, weft *client.Client, name string, since events.WallTime) error {
	nodes, err := weft.Nodes(ctx)
	if err == nil && !slices.ContainsFunc(nodes, func(n client.NodeInfo) bool {
		return n.Name == name && n.State != events.NodeIsLost && n.Registered >= since
	}) {
		return events.Refuse(events.Unavailable, "%s has not registered", name)
	}
	return err
}
