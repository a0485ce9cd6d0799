package history

import (
	"context"
	"time"

	"github.com/weft/weft/events"
)

const (
	QueueLength   = queueLength
	LongestReplay = longestReplay
)

var ReplayTime = replayTime

func (a *Archive) with(do func(*recorder)) {
	_ = a.caughtUp(context.Background(), func(r *recorder) error { do(r); return nil })
}

// Cut starts a new segment.
func (a *Archive) Cut() { a.with(func(r *recorder) { r.begin(r.tip); r.awaitSnapshot() }) }

// Stalled runs a function while nothing can be recorded.
func (a *Archive) Stalled(do func()) { a.with(func(*recorder) { do() }) }

// BreakDisk makes the next write fail.
func (a *Archive) BreakDisk() { a.with(func(r *recorder) { _ = r.journal.file.Close() }) }

// EndRest lets a recorder that has failed try again.
func (a *Archive) EndRest() { a.with(func(r *recorder) { r.restingUntil = time.Time{} }) }

// Prune applies some limits once.
func (a *Archive) Prune(limits Limits, now events.WallTime) {
	a.with(func(r *recorder) {
		r.limits = limits
		r.prune(now)
		r.limits = Limits{}
	})
}
