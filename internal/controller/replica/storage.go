package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/weft/weft/state"
)

const logName = "raft.db"

// storage is a replica's directory, locked for its use.
type storage struct {
	*raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore
}

// openStorage makes a missing log only if asked to: a voter that came back
// without it would have forgotten its votes.
func openStorage(dir string, create bool, logger hclog.Logger) (*storage, error) {
	path := filepath.Join(dir, logName)
	if _, err := os.Stat(path); err != nil && !create {
		return nil, fmt.Errorf("this controller's log is gone (%w); revoke the controller, empty %s and join again", err, dir)
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, 2, logger)
	if err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: path,
		// Syncing the free list makes every write after a compaction several times slower.
		BoltOptions: &bbolt.Options{Timeout: 2 * time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another controller is using %s", dir)
	}
	return &storage{store, snapshots}, err
}

// Prepare makes the empty log of a replica that will be added to a group.
func Prepare(dir string) error {
	s, err := openStorage(dir, true, hclog.NewNullLogger())
	if err != nil {
		return err
	}
	return s.Close()
}

// Read returns the state that a stopped replica's directory holds, with every
// entry in its log taken as committed.
func Read(dir string) (_ *state.State, err error) {
	s, err := openStorage(dir, false, hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	m := newMachine()
	var applied uint64
	snapshots, err := s.snapshots.List()
	if len(snapshots) > 0 {
		var source io.ReadCloser
		if _, source, err = s.snapshots.Open(snapshots[0].ID); err == nil {
			applied, err = snapshots[0].Index, errors.Join(m.Restore(source), source.Close())
		}
	}
	last, lastErr := s.LastIndex()
	for err = errors.Join(err, lastErr); applied < last && err == nil; applied++ {
		var entry raft.Log
		if err = s.GetLog(applied+1, &entry); err == nil && entry.Type == raft.LogCommand {
			m.Apply(&entry)
			err = m.fault
		}
	}
	return m.View(), err
}

// Found makes a directory hold a view as the state of a group of the given
// voters, in place of whatever it held.
func Found(dir string, view *state.State, voters []Member) (err error) {
	s, err := openStorage(dir, true, hclog.NewNullLogger())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	var group raft.Configuration
	for _, voter := range voters {
		group.Servers = append(group.Servers, voter.server())
	}
	settings := raftSettings(voters[0])
	settings.Logger = hclog.NewNullLogger()
	_, nowhere := raft.NewInmemTransport("")
	if err := raft.BootstrapCluster(settings, s, s, s.snapshots, nowhere, group); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	return raft.RecoverCluster(settings, fixed{view: view}, s, s, s.snapshots, nowhere, group)
}

// fixed is an FSM that stays at one view.
type fixed snapshot

func (fixed) Apply(*raft.Log) any                   { return nil }
func (fixed) Restore(io.ReadCloser) error           { return nil }
func (f fixed) Snapshot() (raft.FSMSnapshot, error) { return snapshot(f), nil }

// newLogger sends Raft's log to slog.
func newLogger() hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(toSlog{})
	return logger
}

type toSlog struct{}

func (toSlog) Accept(_ string, level hclog.Level, message string, args ...any) {
	for i, arg := range args {
		if format, ok := arg.(hclog.Format); ok {
			args[i] = fmt.Sprintf(fmt.Sprint(format[0]), format[1:]...)
		}
	}
	const step = slog.LevelWarn - slog.LevelInfo
	slog.Log(context.Background(), slog.Level(level-hclog.Info)*step, message, append(args, "in", "raft")...)
}
