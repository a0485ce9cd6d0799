package leader

import (
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// Retracer makes the decisions of committed entries again, by the leader's own steps.
type Retracer struct{ leader Leader }

// NewRetracer returns a Retracer that has seen nothing.
func NewRetracer() *Retracer { return &Retracer{Leader{scheduler: scheduler.New()}} }

// Retrace returns the scheduler's decisions in an entry, and those that it makes now.
// The pace of reviews is not in the state, so one is rerun only where the entry shows one.
func (r *Retracer) Retrace(before *state.State, entry *events.Entry) (recorded, again []events.Event, err error) {
	given := len(entry.Events)
	for given > 0 && (is[*events.Placement](entry.Events[given-1]) || is[*events.Reserve](entry.Events[given-1])) {
		given--
	}
	t, recorded := newTrial(before, entry.Stamp), entry.Events[given:]
	for _, event := range entry.Events[:given] {
		if _, err := t.try(event, event.Encode()); err != nil {
			return nil, nil, err
		}
	}
	r.leader.place(t)
	if slices.ContainsFunc(recorded, is[*events.Reserve]) {
		r.leader.nextReview = 0
		r.leader.review(t, entry.Stamp.Now)
	}
	return recorded, t.events[given:], nil
}

func is[B events.Body](event events.Event) bool {
	_, ok := event.What.Body.(B)
	return ok
}
