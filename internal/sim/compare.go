package sim

import (
	"context"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// stride is how far the clusters of a comparison go before they wait for each other.
const stride = time.Minute

// Compare runs the same arrivals, which are in order, on each idle cluster for a length
// of time. If ctx ends first, all stop at the same moment, which it returns.
func Compare(ctx context.Context, arrivals []Arrival, length time.Duration, idle ...*state.State) (results []Replayed, reached time.Duration) {
	var replays []*replay
	for _, view := range idle {
		replays = append(replays, newReplay(New(view)))
	}
	for done := false; !done; done = reached == length || ctx.Err() != nil {
		reached = min(reached+stride, length)
		due := 0
		for due < len(arrivals) && arrivals[due].At <= reached {
			due++
		}
		var all sync.WaitGroup
		for _, r := range replays {
			all.Go(func() {
				for _, a := range arrivals[:due] {
					r.submit(events.RoleAdmin, a) // an arrival does not say who was one, and so could use any queue
				}
				r.measureUntil(reached)
			})
		}
		all.Wait()
		arrivals = arrivals[due:]
	}
	for _, r := range replays {
		r.cutShort()
		results = append(results, r.summary())
	}
	return results, reached
}

// cutShort has each task that has not started count with its wait so far.
func (r *replay) cutShort() {
	for _, tasks := range r.tasks {
		for _, t := range tasks {
			if !t.started {
				t.wait, t.cutShort = r.now-t.at, true
			}
		}
	}
}
