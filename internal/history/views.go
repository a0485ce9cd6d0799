package history

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

const keptViews = 2

// views remembers the last few that were asked for, since pages and dashboards repeat a time.
type views struct {
	turn *semaphore.Weighted // one replay at a time, so that a repeated question finds the first one's answer

	mu     sync.Mutex
	recent []pastView
}

type pastView struct {
	view *state.State
	next events.Stamp // of the entry that followed; zero if that is not known
	app  events.AppID // of which it is the last sight
}

func (v *views) find(wanted func(pastView) bool) (pastView, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := slices.IndexFunc(v.recent, wanted)
	if i < 0 {
		return pastView{}, false
	}
	v.recent[0], v.recent[i] = v.recent[i], v.recent[0]
	return v.recent[0], true
}

// get returns the wanted view, and builds it unless it is remembered.
func (v *views) get(ctx context.Context, wanted func(pastView) bool, build func() (pastView, error)) (pastView, error) {
	if past, found := v.find(wanted); found {
		return past, nil
	}
	if err := v.turn.Acquire(ctx, 1); err != nil {
		return pastView{}, err
	}
	defer v.turn.Release(1)
	if past, found := v.find(wanted); found {
		return past, nil
	}
	past, err := build()
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.recent = append([]pastView{past}, v.recent[:min(len(v.recent), keptViews-1)]...)
	}
	return past, err
}

// At returns the state after the last entry stamped at or before t. If that is
// not kept, an events.NotFound refusal says what is.
func (a *Archive) At(ctx context.Context, t events.WallTime) (*state.State, error) {
	view, _, err := a.Moment(ctx, t)
	return view, err
}

// Moment is At, with what the leader's clocks read at t.
func (a *Archive) Moment(ctx context.Context, t events.WallTime) (*state.State, events.Stamp, error) {
	kept, err := a.kept(ctx, true)
	if err != nil {
		return nil, events.Stamp{}, err
	}
	past := pastView{view: kept.latest}
	if past.view == nil || t < past.view.Stamp.Wall {
		s, err := kept.covering(t)
		if err != nil {
			return nil, events.Stamp{}, err
		}
		past, err = a.views.get(ctx,
			func(p pastView) bool {
				return s.First <= p.view.Index && p.view.Index <= s.Last && p.view.Stamp.Wall <= t && t < p.next.Wall
			},
			func() (pastView, error) { return a.replay(ctx, s, s.Last, t) })
		if err != nil {
			return nil, events.Stamp{}, err
		}
	}
	stamp := events.Stamp{Now: past.view.Stamp.Now + time.Duration(t-past.view.Stamp.Wall)*time.Millisecond, Wall: t}
	if past.next.Wall != 0 { // cluster time stands still while every controller is down
		stamp.Now = min(stamp.Now, past.next.Now)
	}
	return past.view, stamp, nil
}

// covering returns the segment that has the state at t.
func (c contents) covering(t events.WallTime) (*segment, error) {
	const lacks = "the history has nothing of %s: "
	i := c.nearest(t)
	switch {
	case len(c.segments) == 0:
		return nil, events.Refuse(events.NotFound, lacks+"it is empty", timeText(t))
	case i < 0:
		return nil, events.Refuse(events.NotFound, lacks+"it starts at %s", timeText(t), timeText(roundUp(c.segments[0].From)))
	case t <= c.segments[i].Until:
	case i+1 < len(c.segments) && c.followsGap(i+1):
		return nil, events.Refuse(events.NotFound, lacks+"it has a gap from %s to %s",
			timeText(t), timeText(c.segments[i].Until), timeText(roundUp(c.segments[i+1].From)))
	case i+1 == len(c.segments) && c.endsInGap():
		return nil, events.Refuse(events.NotFound, lacks+"nothing could be recorded after %s", timeText(t), timeText(c.segments[i].Until))
	}
	return &c.segments[i], nil
}

// nearest returns the segment in which the clock came closest to t from below,
// or -1. That need not be the last to start by t, if the clock has jumped.
func (c contents) nearest(t events.WallTime) int {
	best, closest := -1, events.WallTime(0)
	for i := range c.segments {
		s := &c.segments[i]
		reading := s.From
		for j := range s.Samples {
			if at := s.Samples[j].Time; at <= t {
				reading = max(reading, at)
			}
		}
		if s.From <= t && reading >= closest {
			best, closest = i, reading
		}
	}
	return best
}

// roundUp gives a whole second that is in the history, for a reader to copy.
func roundUp(t events.WallTime) events.WallTime { return (t + 999) / 1000 * 1000 }

// replay goes through a segment as far as an index or a time, from a remembered view if one is on the way.
func (a *Archive) replay(ctx context.Context, s *segment, last uint64, until events.WallTime) (pastView, error) {
	start, found := a.views.find(func(p pastView) bool {
		return s.First <= p.view.Index && p.view.Index <= last && p.view.Stamp.Wall <= until
	})
	view := start.view
	if !found {
		var err error
		if view, err = s.snapshot(); err != nil {
			return pastView{}, err
		}
	}
	for r, err := range s.records {
		switch {
		case err != nil:
			return pastView{}, err
		case r.Index <= view.Index:
		case r.Index > last || r.Stamp.Wall > until:
			return pastView{view: view, next: r.Stamp}, nil
		default:
			step, err := r.apply(ctx, view)
			if err != nil {
				return pastView{}, err
			}
			view = step.After
		}
	}
	return pastView{view: view}, nil
}

// LastSeen returns a view that has an application that the FSM has dropped: if
// it can, the one in which it had just finished, which has most of its containers.
func (a *Archive) LastSeen(ctx context.Context, app events.AppID) (*state.State, error) {
	kept, err := a.kept(ctx, true)
	if err != nil {
		return nil, err
	}
	past, err := a.views.get(ctx, func(p pastView) bool { return p.app == app && app != 0 }, func() (pastView, error) {
		for i := len(kept.segments) - 1; i >= 0 && app <= kept.segments[i].LastApp; i-- {
			s := &kept.segments[i]
			index, err := s.retirement(app)
			if err != nil {
				return pastView{}, err
			}
			if index == s.First && i > 0 && !kept.followsGap(i) {
				continue
			}
			// Just after a gap, the snapshot may have what finished within it.
			past, err := a.replay(ctx, s, index, math.MaxInt64)
			if past.app = app; err != nil || past.view.Apps.Get(app) != nil {
				return past, err
			}
		}
		return pastView{}, events.Refuse(events.NotFound, "application %d is not in the history that is kept", app)
	})
	return past.view, err
}

// retirement returns the last entry at which an application finished, or else the segment's first index.
func (s *segment) retirement(app events.AppID) (index uint64, err error) {
	if index = s.First; app < s.Retired[0] || app > s.Retired[1] {
		return index, nil
	}
	for r, err := range s.records {
		if err != nil {
			return 0, err
		}
		if slices.Contains(r.Retired, app) {
			index = r.Index
		}
	}
	return index, nil
}

func retired(step Step) (apps []events.AppID) {
	for _, app := range step.After.Finished.From(step.Before.LastFinished + 1) {
		apps = append(apps, *app)
	}
	return apps
}
