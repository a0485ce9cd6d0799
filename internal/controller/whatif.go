package controller

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// loadTime bounds the reading of a load. What it has not reached is left out.
const loadTime = 10 * time.Second

// serveLoad sends what a plan is made from. The simulating is the caller's work.
func (c *controller) serveLoad(r request) error {
	millis, err := strconv.ParseUint(r.FormValue("ms"), 10, 62)
	if err != nil {
		return events.Refuse(events.Invalid, "ms must be the milliseconds of load to send")
	}
	if err := c.catchUp(r.Context()); err != nil {
		return err
	}
	view, now := c.replica.View(), transport.Wall(time.Now())
	load, err := c.recordLoad(r.Context(), view, max(now-events.WallTime(millis), 0), now)
	if err := cmp.Or(view.Trust(r.caller), err); err != nil {
		return err
	}
	if err := (&whatif.Recording{Load: load, View: view}).Write(r.response); err != nil {
		slog.Warn("a load was cut short", "error", err)
		panic(http.ErrAbortHandler) // too late for a status
	}
	return nil
}

func (c *controller) recordLoad(ctx context.Context, view *state.State, from, until events.WallTime) (whatif.Load, error) {
	if !c.planning.TryLock() {
		return whatif.Load{}, events.Refuse(events.Busy, "the controller is reading its history for another plan; try again in %v", loadTime)
	}
	defer c.planning.Unlock()
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	return whatif.Record(c.history.Walk(ctx, from, 0), from, until, view)
}
