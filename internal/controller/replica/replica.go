// Package replica keeps one copy of the state, by hashicorp/raft on bolt.
package replica

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/weft/weft/state"
)

// electionTimeout sets the failover time, at about twice this. It is the
// tightest value that a controller under load holds without false elections.
const electionTimeout = 250 * time.Millisecond

// Config describes a replica.
type Config struct {
	Name    string
	Dir     string
	Members map[string]string // each controller's Raft address, by name
	Found   bool              // an empty Dir founds a cluster of the Members
	TLS     *tls.Config
}

// Replica is one member of the Raft group.
type Replica struct {
	*machine
	raft    *raft.Raft
	closers []io.Closer
	closed  chan struct{}
}

// Open starts a replica on its directory.
func Open(config Config) (_ *Replica, err error) {
	r := &Replica{machine: newMachine(), closed: make(chan struct{})}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	logger := hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Info, Output: os.Stderr})
	store, err := openStore(config.Dir)
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, store)
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(config.Dir, 2, logger)
	if err != nil {
		return nil, err
	}
	network, err := listen(config, logger)
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, network)
	logs, err := raft.NewLogCache(128, store)
	if err != nil {
		return nil, err
	}
	settings := raft.DefaultConfig()
	settings.LocalID, settings.Logger = raft.ServerID(config.Name), logger
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	settings.TrailingLogs = 1024
	if config.Found {
		err := raft.BootstrapCluster(settings, logs, store, snapshots, network, founders(config.Members))
		if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
			return nil, err
		}
	}
	if r.raft, err = raft.NewRaft(settings, r.machine, logs, store, snapshots, network); err != nil {
		return nil, err
	}
	network.raft.Store(r.raft)
	go r.snapshotWhenAsked()
	return r, nil
}

func openStore(dir string) (*raftboltdb.BoltStore, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(dir, "raft.db"),
		// Syncing the free list makes every write after a compaction several times slower.
		BoltOptions: &bbolt.Options{Timeout: 2 * time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another controller is using %s", dir)
	}
	return store, err
}

// founders lists members by name alone, so that their addresses may change.
func founders(members map[string]string) (configuration raft.Configuration) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(name)})
	}
	return configuration
}

// snapshotWhenAsked compacts the log by bytes; Raft's own trigger counts entries.
func (r *Replica) snapshotWhenAsked() {
	for {
		select {
		case <-r.closed:
			return
		case <-r.wantSnapshot:
			if err := r.raft.Snapshot().Error(); err != nil {
				slog.Warn("no snapshot was taken", "error", err)
			}
		}
	}
}

// Close stops the replica.
func (r *Replica) Close() (err error) {
	close(r.closed)
	if r.raft != nil {
		err = r.raft.Shutdown().Error()
	}
	for _, closer := range r.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// Role returns leader, follower or candidate.
func (r *Replica) Role() string { return strings.ToLower(r.raft.State().String()) }

// Leads reports whether this replica believes that it is the leader.
func (r *Replica) Leads() bool { return r.raft.State() == raft.Leader }

// KnowsLeader reports whether this replica leads, or has lately heard from one that does.
func (r *Replica) KnowsLeader() bool {
	_, id := r.raft.LeaderWithID()
	return id != ""
}

// RoleChanges signals whenever this replica gains or loses the lead.
func (r *Replica) RoleChanges() <-chan bool { return r.raft.LeaderCh() }

// CatchUp returns once a new leader has applied every earlier entry.
func (r *Replica) CatchUp(ctx context.Context) error { return await(ctx, r.raft.Barrier(0)) }

// Confirm checks with a majority that this replica still leads.
func (r *Replica) Confirm(ctx context.Context) error { return await(ctx, r.raft.VerifyLeader()) }

// HandOver has the most up-to-date follower stand for election at once. Raft
// gives up after an election timeout.
func (r *Replica) HandOver() error { return r.raft.LeadershipTransfer().Error() }

// Commit replicates an entry and returns the view that it gives. After an
// error, the entry may or may not have been committed.
func (r *Replica) Commit(ctx context.Context, entry []byte) (*state.State, error) {
	future := r.raft.Apply(entry, 0)
	if err := await(ctx, future); err != nil {
		return nil, err
	}
	if err, failed := future.Response().(error); failed {
		return nil, err
	}
	return future.Response().(*state.State), nil
}

// await does not wait on a future alone, which may never resolve after a shutdown.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
