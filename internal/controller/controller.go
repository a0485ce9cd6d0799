// Package controller runs a controller: a Raft replica, a NATS server and,
// while it leads, the I/O around package leader.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/controller/replica"
	"github.com/weft/weft/internal/controller/store"
	"github.com/weft/weft/internal/hadoop/resourcemanager"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
	"github.com/weft/weft/transport/bus"
)

type controller struct {
	self         events.Identity
	dir, address string
	epoch        uint64
	keys         keys
	replica      *replica.Replica
	history      *history.Archive
	bus          *bus.Bus
	conn         *transport.Conn // for its own calls
	hadoop       *resourcemanager.Manager
	files        *store.Store
	lostFiles    sync.Map
	presence     presence
	reads        reads
	hashes       hashes
	joining      chan struct{}
	planning     sync.Mutex

	commitTimes prometheus.Histogram
}

// Run runs the controller in a directory until outer ends, it is removed, or it can no longer be trusted.
func Run(outer context.Context, dir string, keep history.Limits) (err error) {
	settings, err := loadSettings(dir)
	if err != nil {
		return err
	}
	keyring, err := transport.Open(CredentialPath(dir))
	if err != nil {
		return err
	}
	self := replica.Member{Identity: keyring.Self(), Address: settings.Address}
	settings.Address = cmp.Or(settings.Moved[self.Name], settings.Address)
	c := &controller{
		self: self.Identity, dir: dir, address: settings.Address, epoch: settings.Epoch, reads: newReads(), commitTimes: newCommitTimes(),
		presence: presence{last: map[events.Identity]sighting{}}, joining: make(chan struct{}, 64),
	}
	if c.keys, err = newKeys(keyring.Credential()); err != nil {
		return err
	}
	if err := c.keys.renewOwn(keyring); err != nil {
		return err
	}
	if c.history, err = history.Open(filepath.Join(dir, "history"), keep); err != nil {
		return err
	}
	defer func() { err = c.closeUnlessStuck(c.history, err) }()
	c.replica, err = replica.Open(replica.Config{
		Self: self, Dir: dir, Listen: settings.listenAt(transport.RaftPort), Epoch: c.epoch, Moved: settings.Moved, TLS: keyring.TLS(), History: c.history,
	})
	if err != nil {
		return err
	}
	defer func() { err = c.closeUnlessStuck(c.replica, err) }()
	if c.replica.View().Epoch > c.epoch {
		return errors.New(`"controller recover" was cut short; run it again`)
	}
	if c.files, err = store.Open(dir); err != nil {
		return err
	}
	if c.bus, err = bus.Start(bus.Config{Keyring: keyring, Epoch: c.epoch, Host: settings.host(), Address: c.address, Peers: c.peers(keyring)}); err != nil {
		return err
	}
	defer c.bus.Close()
	if c.conn, err = transport.DialThrough(keyring, settings.listenAt(transport.BusPort)); err != nil {
		return err
	}
	defer c.conn.Abort()
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	c.hadoop = resourcemanager.New(adapted{c})
	if err := errors.Join(
		c.serveWeb(ctx, settings.listenAt(transport.WebPort)), c.serveAdapters(ctx, settings.Place, stop), c.bus.ServeDirect(c.serveDirect, c.serveAnyone),
	); err != nil {
		return err
	}
	return c.serve(ctx, stop, outer.Err)
}

// closeUnlessStuck lets the process end even if a part of it never would.
func (c *controller) closeUnlessStuck(part io.Closer, err error) error {
	if errors.Is(err, errStuck) || c.replica != nil && c.replica.DiskFault() != nil {
		return err
	}
	return errors.Join(err, part.Close())
}

// peers returns the other controllers' addresses. One that has just joined has them only from its credential.
func (c *controller) peers(keyring *transport.Keyring) (addresses []string) {
	for _, member := range c.replica.Members() {
		addresses = append(addresses, member.Address)
	}
	addresses = slices.Compact(slices.Sorted(slices.Values(append(addresses, keyring.Credential().Controllers...))))
	return slices.DeleteFunc(addresses, func(address string) bool { return address == c.address })
}

// serve leads whenever Raft says so. asked says whether the controller was told to stop.
func (c *controller) serve(ctx context.Context, stop context.CancelCauseFunc, asked func() error) error {
	go c.keepPresence(ctx, stop)
	c.conn.OnRevoked(func(error) { stop(errRemoved) }) // it may have been down when it was
	go c.keepFiles(ctx)
	go c.stopOnFault(ctx, stop)
	slog.Info("the controller is up", "name", c.self.Name, "address", c.address, "release", program.Release())
	for ctx.Err() == nil {
		if !c.replica.Leads() {
			select {
			case <-ctx.Done():
			case <-c.replica.RoleChanges():
			case <-time.After(leader.TickInterval): // a disk may come back before there is an election
			}
		} else if err := c.lead(ctx); errors.Is(err, errStuck) {
			return err
		} else if ctx.Err() == nil {
			slog.Info("no longer leading", "reason", err)
		}
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errRemoved), errors.Is(cause, errSuperseded):
		return program.Exit{Code: program.Removed, Cause: cause}
	case asked() == nil:
		return cause
	}
	if c.replica.Leads() && len(c.replica.Voters()) > 1 {
		if err := c.handOver(); err != nil {
			slog.Warn("stopping without a successor; the others will elect one", "error", err)
		} else {
			slog.Info("handed over the lead")
		}
	}
	return nil
}

func (c *controller) stopOnFault(ctx context.Context, stop context.CancelCauseFunc) {
	select {
	case <-ctx.Done():
	case fault := <-c.replica.Faults():
		if !errors.Is(fault, events.Unsupported) {
			fault = fmt.Errorf("this replica's state cannot be trusted, %w; if the other controllers are well, revoke this one, empty %s and join again", fault, c.dir)
		}
		stop(fault)
	}
}
