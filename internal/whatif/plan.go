package whatif

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/state"
)

const (
	reviews        = 4                // that the scheduler is given, a second apart, to choose its victims
	simulationTime = 30 * time.Second // after which the rest of the load is left out
)

// Plan is what a change would do now, and would have done to a recorded load.
type Plan struct {
	Evictions []Eviction `json:"evictions"`
	Estimate  Estimate   `json:"estimate"`
}

// Eviction is the containers that one application would lose for one cause.
type Eviction struct {
	App        events.AppID         `json:"app"`
	User       string               `json:"user"`
	Queue      string               `json:"queue"`
	Cause      events.Cause         `json:"cause"`
	Containers []events.ContainerID `json:"containers"`
}

// Estimate compares two simulations of one load.
type Estimate struct {
	From        events.WallTime `json:"from"`
	Until       events.WallTime `json:"until"`
	Present     sim.Replayed    `json:"present"`
	Planned     sim.Replayed    `json:"planned"`
	Assumptions []string        `json:"assumptions"`
}

// Plan tries a change. It fails if the cluster would refuse it.
func (r *Recording) Plan(ctx context.Context, change Change) (plan Plan, err error) {
	if err := change.check(r.View); err != nil {
		return plan, err
	}
	changed, err := change.apply(r.View)
	if err != nil {
		return plan, err
	}
	present, err := emptied(r.View)
	if err != nil {
		return plan, err
	}
	planned, err := change.apply(present)
	if err != nil {
		return plan, err
	}
	ctx, cancel := context.WithTimeout(ctx, simulationTime)
	defer cancel()
	load, length := r.Load, between(r.Load.From, r.Load.Until)
	results, reached := sim.Compare(ctx, load.Arrivals, length, present, planned)
	load.CutShort = load.CutShort || reached < length
	return Plan{evictions(r.View, changed), Estimate{load.From, load.From + events.WallTime(reached.Milliseconds()), results[0], results[1], load.assumptions()}}, nil
}

// evictions leaves out what the scheduler is about to evict anyway.
func evictions(view, changed *state.State) []Eviction {
	without, with := settled(view), settled(changed)
	list, places := []Eviction{}, map[[2]uint64]int{}
	for id, c := range view.Containers.All() {
		if cause := fate(with, id); cause != fate(without, id) && cause != events.NoCause {
			appID := view.Requests.Get(c.Request).App
			key := [2]uint64{uint64(appID), uint64(cause)}
			if _, listed := places[key]; !listed {
				app := view.Apps.Get(appID)
				places[key], list = len(list), append(list, Eviction{App: appID, User: app.User, Queue: app.Queue, Cause: cause})
			}
			list[places[key]].Containers = append(list[places[key]].Containers, id)
		}
	}
	return list
}

func settled(view *state.State) *state.State {
	cluster := sim.New(view)
	cluster.Advance(0)
	for range reviews - 1 {
		cluster.Advance(time.Second)
	}
	return cluster.View()
}

// fate says why a container has been stopped, or soon will be.
func fate(view *state.State, id events.ContainerID) events.Cause {
	switch c := view.Containers.Get(id); {
	case c == nil:
		return events.NoCause
	case c.PreemptedBy != 0:
		return events.CausePreempted
	default:
		return c.Cause
	}
}

func (l *Load) assumptions() []string {
	list := []string{
		"each request arrives when it really did, as a job of its own, and each container runs as long as it really did",
		"the nodes that are active now were there throughout, and none failed",
		"work that was already running or waiting arrives at the start, and a wait that is not over at the end counts up to there",
	}
	if slices.ContainsFunc(l.Arrivals, func(a sim.Arrival) bool { return slices.Contains(a.Runs, sim.Endless) }) {
		list = append(list, "unfinished containers run to the end; one that never started runs for the median of its request's, or to the end")
	}
	if l.LeftOut > 0 {
		list = append(list, fmt.Sprintf("%d tasks that never ran are left out", l.LeftOut))
	}
	if l.Gaps > 0 {
		list = append(list, fmt.Sprintf("the history has %d gaps, and work within them is missing or late", l.Gaps))
	}
	if l.CutShort {
		list = append(list, "the later part of the span is left out, to bound the work; a shorter span starts later")
	}
	return list
}
