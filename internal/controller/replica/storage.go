package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/state"
)

const (
	logName       = "raft.db"
	snapshotsName = "snapshots"
	unfinished    = ".tmp" // ends the name of a snapshot that Raft is writing
	lockPatience  = 2 * time.Second
)

// storage is a replica's directory, locked for its use.
type storage struct {
	*raftboltdb.BoltStore
	dir       string
	snapshots snapshots
}

// openStorage refuses a directory that has lost anything.
func openStorage(dir string, logger hclog.Logger) (*storage, error) {
	offsets, err := checkPages(filepath.Join(dir, logName))
	if err != nil {
		return nil, withRemedy(err, dir)
	}
	s, err := makeStorage(dir, logger)
	if err != nil {
		return nil, err
	}
	if err := s.checkContents(offsets); err != nil {
		return nil, errors.Join(withRemedy(err, dir), s.Close())
	}
	return s, nil
}

// makeStorage makes whatever is missing.
func makeStorage(dir string, logger hclog.Logger) (*storage, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(dir, 2, logger)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, logName)
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: path,
		// Syncing the free list makes every write after a compaction several times slower.
		BoltOptions: &bbolt.Options{Timeout: lockPatience, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, explainLock(path, err)
	}
	if err := durable.SyncDir(dir); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &storage{store, dir, snapshots{files, filepath.Join(dir, snapshotsName)}}, nil
}

func explainLock(path string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another controller is using %s", filepath.Dir(path))
	}
	return err
}

// snapshots syncs the names of a snapshot's two files, which Raft does not.
type snapshots struct {
	*raft.FileSnapshotStore
	dir string
}

func (s snapshots) Create(version raft.SnapshotVersion, index, term uint64, group raft.Configuration, groupIndex uint64, network raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, group, groupIndex, network)
	if err != nil {
		return nil, err
	}
	if err := durable.SyncDir(filepath.Join(s.dir, sink.ID()+unfinished)); err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	return sink, nil
}

// Prepare makes the empty log of a replica that will be added to a group.
func Prepare(dir string) error {
	s, err := makeStorage(dir, hclog.NewNullLogger())
	if err != nil {
		return err
	}
	return s.Close()
}

// Read returns the state that a stopped replica's directory holds, with every
// entry in its log taken as committed.
func Read(dir string) (_ *state.State, err error) {
	s, err := openStorage(dir, hclog.NewNullLogger())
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
	s, err := makeStorage(dir, hclog.NewNullLogger())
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
