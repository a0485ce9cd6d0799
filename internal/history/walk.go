package history

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/state"
)

// Step is one entry, and the states on either side of it.
type Step struct {
	Entry         *events.Entry
	Before, After *state.State
	AfterGap      bool // entries are missing between the previous step and this one
}

// Walk replays the entries stamped from one time to another; zero is no bound.
// It checks each entry's checksum, and each snapshot against the state that
// replay has reached. An error is the last thing that it yields.
func (a *Archive) Walk(ctx context.Context, from, until events.WallTime) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		if err := a.walk(ctx, from, until, func(step Step) bool { return yield(step, nil) }); err != nil {
			yield(Step{}, err)
		}
	}
}

func (a *Archive) walk(ctx context.Context, from, until events.WallTime, visit func(Step) bool) error {
	if err := a.walking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.walking.Release(1)
	kept, err := a.kept(ctx, true)
	if err != nil {
		return err
	}
	var view *state.State
	started, afterGap := false, false
	for _, s := range kept.segments {
		if view == nil && s.Until < from {
			continue
		}
		if until != 0 && s.From > until {
			break
		}
		snapshot, err := s.snapshot()
		if err != nil {
			return err
		}
		if view != nil && view.Index != s.First {
			afterGap = started
		} else if view != nil && view.Hash() != snapshot.Hash() {
			return fmt.Errorf("replay gives state %s after entry %d, but the snapshot taken then has %s", view.Hash(), s.First, snapshot.Hash())
		}
		view = snapshot
		for r, err := range s.records {
			if err != nil || until != 0 && r.Stamp.Wall > until {
				return err
			}
			step, err := r.apply(ctx, view)
			if err != nil {
				return err
			}
			view, step.AfterGap = step.After, afterGap
			if started = started || r.Stamp.Wall >= from; started && !visit(step) {
				return nil
			}
			afterGap = false
		}
	}
	return nil
}

func (r *record) apply(ctx context.Context, view *state.State) (Step, error) {
	entry, err := events.DecodeEntry(r.Entry)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return Step{}, fmt.Errorf("replaying entry %d: %w", r.Index, err)
	}
	after, err := fsm.ApplyEntry(view, entry)
	return Step{Entry: entry, Before: view, After: after}, err
}
