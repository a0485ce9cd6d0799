package sim_test

import (
	"bytes"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/state"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func restored(t *testing.T, view *state.State) *state.State {
	var snapshot bytes.Buffer
	if err := view.WriteSnapshot(&snapshot); err != nil {
		t.Fatal(err)
	}
	return must(state.ReadSnapshot(&snapshot))
}

func TestTotalsEqualARecountAfterEveryEntry(t *testing.T) {
	forSeeds(t, 30, func(t *testing.T, w *workload) {
		w.OnCommit = func(_ []byte, view *state.State) {
			if err := view.Check(); err != nil {
				t.Fatalf("after entry %d: %v", view.Index, err)
			}
		}
		w.run(200)
		if w.View().LastContainer == 0 {
			t.Fatal("the workload placed nothing")
		}
	})
}

func TestASnapshotAtAnyIndexReplaysToTheUnbrokenRun(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, w *workload) {
		var log []*events.Entry
		var views []*state.State
		w.nodes = min(w.nodes, 12)
		w.OnCommit = func(entry []byte, view *state.State) {
			log, views = append(log, must(events.DecodeEntry(entry))), append(views, view)
		}
		w.run(120)
		// The views are read only now, which also shows that later entries left them alone.
		want := w.View().Hash()
		for i, view := range views {
			replica := restored(t, view)
			for _, entry := range log[i+1:] {
				replica = must(fsm.ApplyEntry(replica, entry))
			}
			if got := replica.Hash(); got != want {
				t.Fatalf("restored at entry %d, the state ends as %s, not %s", view.Index, got, want)
			}
			if err := replica.Check(); err != nil {
				t.Fatalf("restored at entry %d: %v", view.Index, err)
			}
		}
	})
}

func TestAReplicaThatDisagreesSaysSo(t *testing.T) {
	forSeeds(t, 1, func(t *testing.T, w *workload) {
		before, tampered := w.View(), 0
		w.OnCommit = func(data []byte, view *state.State) {
			entry := must(events.DecodeEntry(data))
			if last := len(entry.Events) - 1; last >= 0 {
				if _, ok := entry.Events[last].What.Body.(*events.Placement); ok {
					entry.Events = entry.Events[:last]
					tampered++
					if _, err := fsm.ApplyEntry(before, entry); err == nil {
						t.Errorf("entry %d applied without its last placement", entry.Index)
					}
				}
			}
			before = view
		}
		w.run(100)
		if tampered == 0 {
			t.Fatal("the workload placed nothing")
		}
	})
}
