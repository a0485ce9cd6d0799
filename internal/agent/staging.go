package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/shipping"
	"github.com/weft/weft/internal/supervisor"
)

// staging builds the working directories of containers that have shipped files.
// The work is done in goroutines, but its methods and start run on the agent's
// loop, so a container that was cancelled cannot start.
type staging struct {
	dir     string
	cache   *shipping.Cache
	onLoop  func(func())
	start   func(supervisor.Launch) // takes over the launch's directory
	pending map[uint64]context.CancelFunc
}

// newStaging keeps its directories in the agent's. The caller sets onLoop and start.
func newStaging(agentDir string, cacheSize int64, fetch shipping.Fetch) (*staging, error) {
	dir := filepath.Join(agentDir, "shipped")
	cache, err := shipping.OpenCache(filepath.Join(dir, "cache"), cacheSize, fetch)
	return &staging{dir: filepath.Join(dir, "staging"), cache: cache}, err
}

// begin starts a container once its files are in place, or else has it end with the reason.
func (s *staging) begin(ctx context.Context, process supervisor.Launch, user string, files []events.File) {
	ctx, cancel := context.WithCancel(ctx)
	s.pending[process.ID] = cancel
	go func() {
		s.build(ctx, &process, user, files)
		s.onLoop(func() {
			if ctx.Err() != nil {
				go removeStaged(process.Prepared)
				return
			}
			s.cancel([]uint64{process.ID})
			s.start(process)
		})
	}()
}

func (s *staging) build(ctx context.Context, process *supervisor.Launch, user string, files []events.File) {
	var owner *shipping.Owner
	if account := process.Account; account != nil {
		owner = &shipping.Owner{UID: int(account.UID), GID: int(account.GID)}
	}
	dir := filepath.Join(s.dir, rand.Text())
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		err = s.cache.Place(ctx, user, files, dir, owner)
	}
	if err == nil {
		process.Prepared = dir
		return
	}
	removeStaged(dir)
	if _, jobsFault := errors.AsType[*events.Refusal](err); jobsFault {
		process.Refusal = err.Error()
	} else {
		process.Fault = err.Error()
	}
}

// cancel ignores containers that are not being staged.
func (s *staging) cancel(ids []uint64) {
	for _, id := range ids {
		if cancel := s.pending[id]; cancel != nil {
			cancel()
			delete(s.pending, id)
		}
	}
}

// reset cancels everything, and deletes what an earlier agent or supervisor left.
func (s *staging) reset() error {
	for _, cancel := range s.pending {
		cancel()
	}
	s.pending = map[uint64]context.CancelFunc{}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	left, err := os.ReadDir(s.dir)
	for _, entry := range left {
		// The supervisor may be about to take it, and must get all of it or none.
		if doomed := filepath.Join(s.dir, rand.Text()); os.Rename(filepath.Join(s.dir, entry.Name()), doomed) == nil {
			go removeStaged(doomed)
		}
	}
	return err
}

func removeStaged(dir string) {
	if err := os.RemoveAll(dir); err != nil {
		slog.Warn("deleting a staged directory", "error", err)
	}
}
