package whatif

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

// A wait is followed entry by entry for a while, and the rest of it is sampled.
const (
	turnTime   = 400 * time.Millisecond
	walkTime   = 700 * time.Millisecond
	sampleTime = 800 * time.Millisecond
	maxSamples = 63
	maxLooks   = 200 // at every node, while the application itself stays the same
)

// Past is a cluster's history.
type Past interface {
	At(ctx context.Context, t events.WallTime) (*state.State, error)
	Walk(ctx context.Context, from, until events.WallTime) iter.Seq2[history.Step, error]
}

// division gives each moment of an application's wait to one cause.
type division struct {
	app         events.AppID
	from, until events.WallTime // what is left to divide
	spent       map[string]int64
}

// Divider lets one wait be divided at a time, so that many questions cannot starve a controller.
type Divider struct{ turn chan struct{} }

// NewDivider returns a Divider that is free.
func NewDivider() Divider { return Divider{make(chan struct{}, 1)} }

// Divide divides an application's wait up to now among its causes, largest
// first. It reads no history for one that the view shows never to have waited.
func (v Divider) Divide(ctx context.Context, past Past, view *state.State, now events.WallTime, e *events.Explanation) {
	d := &division{e.App, view.Apps.Get(e.App).Submitted, now, map[string]int64{}}
	if len(e.Waits) == 0 {
		d.until = min(now, lastWaited(view, e.App, now))
	}
	if d.from < d.until {
		select {
		case v.turn <- struct{}{}:
			defer func() { <-v.turn }()
			d.walk(ctx, past, view)
			if e.Sampled = d.from < d.until; e.Sampled {
				d.sample(ctx, past)
			}
		case <-time.After(turnTime):
			d.give(events.Unexamined, d.until)
		}
	}
	for cause, millis := range d.spent {
		if cause != "" && millis > 0 {
			e.Waited = append(e.Waited, events.Waited{Cause: cause, Millis: millis})
		}
	}
	slices.SortFunc(e.Waited, func(a, b events.Waited) int {
		return cmp.Or(cmp.Compare(b.Millis, a.Millis), cmp.Compare(a.Cause, b.Cause))
	})
}

// lastWaited returns a time after which an application that waits for nothing has not waited.
func lastWaited(view *state.State, id events.AppID, now events.WallTime) (last events.WallTime) {
	app, kept := view.Apps.Get(id), 0
	for _, requestID := range view.RequestsOf(id) {
		request := view.Requests.Get(requestID)
		for _, list := range []state.List{request.Live, request.Ended} {
			for _, c := range view.Walk(list, state.ByRequest) {
				if kept++; request.IsStage() || c.Since != request.Since {
					last = max(last, c.Granted)
				}
			}
		}
	}
	// Some of its tasks never started, or their containers have been forgotten.
	if kept < app.Tasks.Total || app.Job.Kind != events.PlainJob && app.State == events.AppKilled {
		return cmp.Or(app.Finished, now)
	}
	return last
}

func (d *division) give(cause string, until events.WallTime) {
	if until = min(until, d.until); until > d.from {
		d.spent[cause] += int64(until - d.from)
		d.from = until
	}
}

func (d *division) walk(ctx context.Context, past Past, view *state.State) {
	ctx, cancel := context.WithTimeout(ctx, walkTime)
	defer cancel()
	var (
		cause string
		seen  outline
		stale events.WallTime
		index uint64 // of the last entry passed
	)
	grain := (d.until - d.from) / maxLooks
	// pass divides the time for which a state held.
	pass := func(held *state.State, until events.WallTime) {
		if held.Index > index {
			d.give(events.Unrecorded, held.Stamp.Wall)
			stale = 0
		}
		if until = min(until, d.until); until <= d.from {
			return
		}
		if now := outlineOf(held.Apps.Get(d.app)); now != seen || until >= stale {
			cause, seen, stale = causeIn(held, d.app), now, d.from+grain
		}
		d.give(cause, until)
	}
	for step, err := range past.Walk(ctx, d.from, 0) {
		if err != nil {
			return
		}
		if pass(step.Before, step.Entry.Stamp.Wall); d.from >= d.until {
			return
		}
		index = step.After.Index
	}
	pass(view, d.until)
}

// outline is what, when it changes, is likely to change the cause of a wait.
type outline struct {
	admission     state.Admission
	waiting, live bool
}

func outlineOf(app *state.App) outline {
	if app == nil {
		return outline{}
	}
	return outline{app.Admission, app.Tasks.Waiting > 0, app.Tasks.Live > 0}
}

// sample halves the gaps between its moments, so that they are spread out whenever it has to stop.
func (d *division) sample(ctx context.Context, past Past) {
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	var causes []string
	for i := range uint8(maxSamples) {
		view, err := past.At(ctx, d.from+(d.until-d.from)*events.WallTime(bits.Reverse8(i+1))/256)
		if err == nil {
			causes = append(causes, causeIn(view, d.app))
		} else if ctx.Err() == nil {
			causes = append(causes, events.Unrecorded)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if len(causes) == 0 {
		causes = []string{events.Unexamined}
	}
	for _, cause := range causes {
		d.spent[cause] += int64(d.until-d.from) / int64(len(causes))
	}
}

// causeIn returns the rule that holds an application back, or "" if nothing waits.
// A later stage counts only while nothing else does.
func causeIn(view *state.State, app events.AppID) (cause string) {
	answer, _ := report.Answer(view, view.Stamp, planner, &events.Why{App: app})
	e, _ := answer.(events.Explanation) // one that is not there waits for nothing
	for _, wait := range e.Waits {
		switch {
		case wait.Held:
			cause = wait.Blockers[0].Rule
		case wait.Available > 0 || len(wait.Blockers) == 0:
			cause = events.OthersFirst
		default: // the rule that stopped the nodes that came closest
			cause = wait.Blockers[len(wait.Blockers)-1].Rule
		}
		if cause != "after" {
			break
		}
	}
	return cause
}
