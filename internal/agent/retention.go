package agent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/supervisor"
)

const pruneInterval = 5 * time.Second

// retention deletes the output of ended containers, oldest first, while it is
// too old or the node has too much. It walks the disk once; after that a pass
// measures only the containers that are still here, so passes can be frequent.
type retention struct {
	dir     string
	maxAge  time.Duration
	maxSize int64

	present     sync.Map                // ids whose output may yet grow
	settled     []supervisor.KeptOutput // the others, oldest first
	settledSize int64
}

// observe must see each container before it is forgotten.
func (r *retention) observe(statuses []supervisor.Status) {
	for _, status := range statuses {
		r.present.Store(status.ID, nil)
	}
}

func (r *retention) run(ctx context.Context) {
	err := r.load()
	for ticks := time.Tick(min(r.maxAge, pruneInterval)); ; err = nil {
		if err := errors.Join(err, r.prune(program.CautiousNow())); err != nil {
			slog.Warn("pruning old output", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (r *retention) load() error {
	err := supervisor.EachOutput(r.dir, func(id uint64) { r.measure(id) })
	sortByAge(r.settled)
	return err
}

// measure files a container as present or settled, and returns its size if it is present.
func (r *retention) measure(id uint64) int64 {
	kept := supervisor.MeasureOutput(r.dir, id)
	if kept.Size > 0 && kept.Forgotten.IsZero() {
		r.present.Store(id, nil)
		return kept.Size
	}
	if r.present.Delete(id); kept.Size > 0 {
		r.settled, r.settledSize = append(r.settled, kept), r.settledSize+kept.Size
	}
	return 0
}

func (r *retention) prune(now time.Time) (err error) {
	room, known := r.maxSize, len(r.settled)
	for id := range r.present.Range {
		room -= r.measure(id.(uint64))
	}
	sortByAge(r.settled[known:])
	for len(r.settled) > 0 && (r.settledSize > room || now.Sub(r.settled[0].Forgotten) > r.maxAge) {
		oldest := r.settled[0]
		r.settled, r.settledSize = r.settled[1:], r.settledSize-oldest.Size
		if failed := supervisor.PruneOutput(r.dir, oldest.ID); failed != nil {
			err = failed
		}
	}
	return err
}

func sortByAge(list []supervisor.KeptOutput) {
	slices.SortFunc(list, func(a, b supervisor.KeptOutput) int { return a.Forgotten.Compare(b.Forgotten) })
}
