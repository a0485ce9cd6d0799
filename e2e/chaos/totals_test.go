package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// totals is what a campaign reports.
type totals struct {
	began      time.Time
	recoveries map[string][]time.Duration // from the end of each fault until the cluster was whole, by kind
	failovers  map[string][]time.Duration // by signal
	causes     map[string]int             // of the containers' ends

	jobs, containers, calls, doubtful int
}

func (t *totals) add(e *evidence, h *history) {
	t.jobs, t.containers, t.calls = t.jobs+len(e.jobs), t.containers+len(e.containers), t.calls+len(h.operations)
	for _, operation := range h.operations {
		if operation.Output.(answer).unknown {
			t.doubtful++
		}
	}
	for _, container := range e.containers {
		t.causes[container.Cause.String()]++
	}
}

func (t *totals) String() string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	at := func(times []time.Duration, percent int) time.Duration {
		return percentile(times, percent).Round(time.Millisecond)
	}
	faults := len(slices.Concat(slices.Collect(maps.Values(t.recoveries))...))
	say("%d faults in %v, with the longest recovery from each kind:", faults, time.Since(t.began).Round(time.Second))
	for _, name := range slices.Sorted(maps.Keys(t.recoveries)) {
		say("%6d  %-40s %v", len(t.recoveries[name]), name, at(t.recoveries[name], 100))
	}
	say("%d containers of %d applications audited: %v", t.containers, t.jobs, t.causes)
	say("%d calls checked for linearizability, %d of them never answered", t.calls, t.doubtful)
	for _, signal := range slices.Sorted(maps.Keys(t.failovers)) {
		times := t.failovers[signal]
		say("leader %s to the next grant, %d times: median %v, p99 %v, max %v", signal, len(times), at(times, 50), at(times, 99), at(times, 100))
	}
	return strings.Join(lines, "\n")
}

// percentile is by nearest rank.
func percentile[T time.Duration | float64](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}
