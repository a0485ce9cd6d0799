package sim_test

import (
	"iter"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/state"
)

// record runs a workload, and returns its steps from a snapshot on, as an archive would.
func (w *workload) record(count int) iter.Seq2[history.Step, error] {
	var steps []history.Step
	before := w.View()
	w.OnCommit = func(entry []byte, view *state.State) {
		if view.Index%50 == 0 {
			before = restored(w.t, before)
		}
		steps, before = append(steps, history.Step{Entry: must(events.DecodeEntry(entry)), Before: before, After: view}), view
	}
	w.run(count)
	return func(yield func(history.Step, error) bool) {
		for _, step := range steps {
			if !yield(step, nil) {
				return
			}
		}
	}
}

func TestAReplayMakesEveryDecisionAgain(t *testing.T) {
	var preempted, withGPUs int
	forSeeds(t, 30, func(t *testing.T, w *workload) {
		r := must(whatif.Replay(w.record(300)))
		if r.Differing > 0 || r.Containers != int(w.View().LastContainer) || r.Hash != w.View().Hash() {
			t.Fatalf("of %d containers, the replay gives %+v", w.View().LastContainer, r)
		}
		for _, c := range w.View().Containers.All() {
			preempted, withGPUs = preempted+min(int(c.PreemptedBy), 1), withGPUs+int(min(c.Devices, 1))
		}
	})
	if preempted == 0 || withGPUs == 0 {
		t.Errorf("the workloads preempted %d containers, and gave GPUs to %d", preempted, withGPUs)
	}
}

func TestAnyLoadCanBeRecordedAndPlanned(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, w *workload) {
		steps := w.record(200)
		recording := whatif.Recording{Load: must(whatif.Record(steps, 0, w.View().Stamp.Wall, w.View())), View: w.View()}
		plan, tasks := must(recording.Plan(t.Context(), whatif.Change{})), 0
		for _, arrival := range recording.Load.Arrivals {
			tasks += len(arrival.Runs)
		}
		present, planned := plan.Estimate.Present, plan.Estimate.Planned
		if len(plan.Evictions) > 0 || present.Waits != planned.Waits || tasks == 0 || present.Tasks+present.Refused != tasks {
			t.Errorf("with %d tasks and no change: evictions %v, present %+v, planned %+v", tasks, plan.Evictions, present.Waits, planned.Waits)
		}
	})
}
