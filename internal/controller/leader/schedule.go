package leader

import (
	"log/slog"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/scheduler"
)

const (
	reviewInterval = 250 * time.Millisecond
	// restPerEffort holds reviews to a few percent of a core on a cluster of any size.
	restPerEffort = time.Microsecond
)

// Wake returns the cluster time at which the scheduler may have more to say unasked.
func (l *Leader) Wake() time.Duration {
	if l.scheduler.Waiting() {
		return min(l.scheduler.Wake(), l.nextReview)
	}
	return l.scheduler.Wake()
}

func (l *Leader) place(t *trial) {
	plan := l.scheduler.Plan(t.View())
	l.replan = l.scheduler.Behind()
	for i := range plan {
		l.decide(t, &plan[i]) // one that is refused must not hold up the rest
	}
}

// review follows a whole plan, so that it sees only requests that cannot be placed.
func (l *Leader) review(t *trial, now time.Duration) {
	if now < l.nextReview || l.replan || !l.scheduler.Waiting() || t.size > events.MaxEntryBytes-scheduler.MaxReviewBytes-events.MaxMessage {
		return
	}
	decisions, effort := scheduler.Review(t.View())
	l.nextReview, l.replan = now+max(reviewInterval, time.Duration(effort)*restPerEffort), len(decisions) > 0
	for i := range decisions {
		if !l.decide(t, &decisions[i]) {
			return
		}
	}
}

func (l *Leader) decide(t *trial, decision events.Body) bool {
	err := t.decide(decision)
	if err != nil {
		slog.Error("the FSM refused a decision; the scheduler starts afresh", "error", err)
		l.scheduler, l.replan, l.Faults = scheduler.New(), false, l.Faults+1
	}
	return err == nil
}
