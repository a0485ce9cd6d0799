package history

import (
	"context"
	"time"

	"github.com/weft/weft/state"
)

// What may wait to be recorded. Each change holds on to its views.
const (
	queueLength = 4096
	queueBytes  = 64 << 20
)

type change struct {
	Step
	encoded []byte
}

// Record takes an entry that has been applied. It never waits: what does not
// fit the queue becomes a gap. An entry that the archive already has is ignored.
func (a *Archive) Record(step Step, encoded []byte) {
	if len(a.queue) < cap(a.queue) && a.queuedBytes.Load() < queueBytes {
		a.queuedBytes.Add(int64(len(encoded)))
		a.queue <- change{step, encoded}
	}
	a.Reach(step.After)
}

// Reach takes a state that was reached by other means than an entry, such as a
// snapshot. It and Record must be called from one goroutine at a time.
func (a *Archive) Reach(view *state.State) {
	a.latest.Store(view)
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// Sync returns once all that has been recorded would survive a loss of power.
func (a *Archive) Sync(ctx context.Context) error {
	var snapshot *saving
	err := a.caughtUp(ctx, func(r *recorder) error {
		snapshot = r.saving
		return r.sync()
	})
	if err != nil || snapshot == nil {
		return err
	}
	select {
	case <-snapshot.done:
		return snapshot.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *Archive) keepRecording(ctx context.Context) {
	for ticks := time.Tick(time.Second); ctx.Err() == nil; {
		then := func(*recorder) error { return nil }
		select {
		case <-ctx.Done():
		case <-a.wake:
		case <-ticks:
			then = (*recorder).tick
		}
		_ = a.caughtUp(ctx, then) // only the context can fail it
	}
}

// caughtUp records what is queued, and then lends out the recorder.
func (a *Archive) caughtUp(ctx context.Context, then func(*recorder) error) error {
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.turn.Release(1)
	latest := a.latest.Load() // first, so that whatever led to it is in the queue or lost
	for range len(a.queue) {
		next := <-a.queue
		a.queuedBytes.Add(-int64(len(next.encoded)))
		if a.recorder.record(next); latest == nil || next.After.Index > latest.Index {
			latest = next.After
		}
	}
	if latest != nil {
		a.recorder.reach(latest)
	}
	return then(&a.recorder)
}
