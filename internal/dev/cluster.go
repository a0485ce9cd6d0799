// Package dev runs a whole cluster on one machine, as real background
// processes on loopback. "weft dev", the demo and the end-to-end tests use it.
package dev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
)

// Cluster is the dev cluster of one home.
type Cluster struct {
	Home              string
	Controller, Agent []string // the commands that run them
}

func (c *Cluster) dir() string                 { return filepath.Join(c.Home, "dev") }
func (c *Cluster) process(name string) process { return process{filepath.Join(c.dir(), name)} }

// Dir returns the directory with a controller's or node's data, credential and log.
func (c *Cluster) Dir(name string) string { return c.process(name).dir }

// PID returns the process id of a controller or agent, or zero if it does not run.
func (c *Cluster) PID(name string) int { return c.process(name).pid() }

// locked runs an operation on the plan while no other runs on this home.
func (c *Cluster) locked(operate func(*plan) error) error {
	if err := os.MkdirAll(c.dir(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.dir(), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	p, err := c.load()
	if err == nil {
		err = operate(p)
	}
	return errors.Join(err, lock.Unlock())
}

// commands returns the name and command line of each process, controllers first.
func (c *Cluster) commands(p *plan) (names []string, argv map[string][]string) {
	argv = map[string][]string{}
	add := func(name string, command []string, flags ...string) {
		names = append(names, name)
		argv[name] = slices.Concat(command, []string{"--dir", c.process(name).data()}, flags)
	}
	for i := range p.Ports {
		add(controllerName(i), c.Controller)
	}
	for i, node := range p.Nodes {
		flags := []string{"--credential", c.process(nodeName(i)).credential(), "--rack", fmt.Sprint("/r", i%p.Racks+1), "--address", host, "--isolation", p.Isolation, "--run-as", "agent"}
		if len(node.Resources) > 0 {
			flags = append(flags, "--resources", program.Pairs(&node.Resources).String())
		}
		add(nodeName(i), c.Agent, flags...)
	}
	return names, argv
}

// Names lists the controllers and then the nodes.
func (c *Cluster) Names() ([]string, error) {
	p, err := c.load()
	if err != nil {
		return nil, err
	}
	names, _ := c.commands(p)
	return names, nil
}

func (c *Cluster) find(p *plan, name string) (int, error) {
	names, _ := c.commands(p)
	switch i := slices.Index(names, name); {
	case i >= 0:
		return i, nil
	case len(names) == 0:
		return 0, fmt.Errorf("there is no dev cluster in %s", c.Home)
	}
	return 0, fmt.Errorf("the dev cluster has no %q, only %s", name, strings.Join(names, ", "))
}

// Kill sends SIGKILL to controllers or agents, all at once, and waits until
// they are gone. Containers go on.
func (c *Cluster) Kill(names ...string) error {
	return c.locked(func(p *plan) error {
		for _, name := range names {
			if _, err := c.find(p, name); err != nil {
				return err
			}
		}
		return each(names, func(name string) error { return c.process(name).end(syscall.SIGKILL) })
	})
}

// Start starts a controller or agent again on its data, unless it runs. A node
// may be given other resources. Start does not wait for a quorum.
func (c *Cluster) Start(name string, offer resources.Amounts) error {
	return c.locked(func(p *plan) error {
		i, err := c.find(p, name)
		if err != nil {
			return err
		}
		if offer != nil {
			if i < len(p.Ports) {
				return fmt.Errorf("%s is a controller and has no resources", name)
			}
			if _, _, err := resources.Builtin().Parse(offer); err != nil {
				return fmt.Errorf("--resources: %w", err)
			}
			p.Nodes[i-len(p.Ports)].Resources = offer
			if err := errors.Join(c.save(p), c.process(name).end(syscall.SIGTERM)); err != nil {
				return err
			}
		}
		if c.PID(name) != 0 {
			return nil
		}
		if i < len(p.Ports) && !portsFree(p.Ports[i]) {
			return fmt.Errorf("another program has taken the ports of %s; \"weft dev down\" and \"weft dev up\" pick new ones", name)
		}
		_, argv := c.commands(p)
		return c.process(name).start(argv[name])
	})
}

// Down stops everything, containers too, and keeps the data.
func (c *Cluster) Down() error { return c.locked(c.down) }

func (c *Cluster) down(p *plan) error {
	names, _ := c.commands(p)
	return each(names, func(name string) error {
		own := c.process(name)
		if err := own.end(syscall.SIGTERM); err != nil {
			return err
		}
		return agent.StopContainers(own.data()) // a controller's directory has none
	})
}

func each(names []string, do func(name string) error) error {
	errs := make([]error, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() { errs[i] = do(name) })
	}
	all.Wait()
	return errors.Join(errs...)
}
