// Package controller runs a controller: a Raft replica, a NATS server and,
// while it leads, the I/O around package leader.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/replica"
	"github.com/weft/weft/transport"
	"github.com/weft/weft/transport/bus"
)

// Config describes a controller. Its name is the one in its credential.
type Config struct {
	Dir        string
	Credential *transport.Credential
	Members    Members
	Found      bool
	Monitor    string // where to serve metrics and health, if anywhere
}

type controller struct {
	name      string
	members   []string
	authority *transport.Authority
	replica   *replica.Replica
	bus       *bus.Bus
	presence  presence
	reads     reads

	commitTimes prometheus.Histogram
}

// Run runs a controller until ctx ends or it can no longer be trusted.
func Run(ctx context.Context, config Config) (err error) {
	tls, self, err := config.Credential.TLS()
	if err != nil {
		return err
	}
	c := &controller{name: self.Name, members: slices.Sorted(maps.Keys(config.Members)), reads: newReads(), commitTimes: newCommitTimes()}
	if c.authority, err = config.Credential.Issuer(); err != nil {
		return err
	}
	if err := config.Members.check(self.Name); err != nil {
		return err
	}
	c.replica, err = replica.Open(replica.Config{Name: self.Name, Dir: config.Dir, Members: config.Members.raft(), Found: config.Found, TLS: tls})
	if err != nil {
		return err
	}
	defer func() {
		// A replica that is stuck cannot shut down, and the process must still end.
		if !errors.Is(err, errStuck) {
			err = errors.Join(err, c.replica.Close())
		}
	}()
	if c.bus, err = bus.Start(config.Members.bus(self.Name, config.Credential)); err != nil {
		return err
	}
	defer c.bus.Close()
	if err := errors.Join(c.bus.ServeDirect(c.serveDirect), c.bus.OnPresence(c.presence.heard)); err != nil {
		return err
	}
	if config.Monitor != "" {
		server, err := c.monitor(config.Monitor, tls)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }() // a scrape that is cut short is tried again
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go c.showPresence(ctx)
	go c.stopOnFault(ctx, stop, config.Dir)
	slog.Info("the controller is up", "name", self.Name, "address", config.Members[self.Name])
	for ctx.Err() == nil {
		if !c.replica.Leads() {
			select {
			case <-ctx.Done():
			case <-c.replica.RoleChanges():
			}
		} else if err := c.lead(ctx); errors.Is(err, errStuck) {
			return err
		} else if ctx.Err() == nil {
			slog.Info("no longer leading", "reason", err)
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, errDiverged) {
		return cause
	}
	if c.replica.Leads() && len(c.members) > 1 {
		if err := c.replica.HandOver(); err != nil {
			slog.Warn("stopping without a successor; the others will elect one", "error", err)
		} else {
			slog.Info("handed over the lead")
		}
	}
	return nil
}

var errDiverged = errors.New("this replica's state cannot be trusted")

func (c *controller) stopOnFault(ctx context.Context, stop context.CancelCauseFunc, dir string) {
	select {
	case <-ctx.Done():
	case fault := <-c.replica.Faults():
		stop(fmt.Errorf("%w, %w; if the other controllers are well, move %s aside and start this one without --found, and it copies their state", errDiverged, fault, dir))
	}
}

func (c *controller) issue(master events.Identity) []byte {
	credential, err := c.authority.Issue(master, nil) // the agent knows the addresses
	if err != nil {
		slog.Error("no credential was issued", "to", master, "error", err)
		return nil
	}
	return credential.Bytes()
}
