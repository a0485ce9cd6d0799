package whatif_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// BenchmarkAFullCluster has 5,000 nodes run 100,000 containers. A job waits
// behind a backlog, while one of them ends each second for ten minutes.
func BenchmarkAFullCluster(b *testing.B) {
	archive := must(history.Open(b.TempDir(), history.Limits{}))
	defer func() { must(0, archive.Close()) }()
	r := &run{World: sim.NewWorld(sim.New(state.New()), func(_ events.AppID, task int) time.Duration { return time.Duration(task+1) * time.Second })}
	before := r.View()
	r.OnCommit = func(entry []byte, view *state.State) {
		archive.Record(history.Step{Entry: must(events.DecodeEntry(entry)), Before: before, After: view}, entry)
		if before = view; view.Index%1000 == 0 {
			must(0, archive.Sync(b.Context()))
		}
	}
	r.RunUntil(time.Hour)
	r.configure(events.Map[events.QueueConfig]{"default": {Order: events.FIFOOrder}})
	size := resources.Amounts{"cpu": "20", "memory": "160Gi"}
	for i := range 5000 {
		must(0, r.Call(events.Identity{Role: events.RoleNode, Name: fmt.Sprint("n", i)}, &events.Register{Instance: 1, Rack: events.DefaultRack, Resources: size}, nil))
	}
	r.submit("", stage("", 100_000))
	r.submit("", stage("", 50_000))
	app := r.submit("", stage("", 1))
	r.RunUntil(70 * time.Minute)

	b.Run("why", func(b *testing.B) {
		for b.Loop() {
			e := r.waited(archive, app, 10*time.Minute)
			b.Log(e.Waited, e.Sampled)
		}
	})
	b.Run("replay", func(b *testing.B) {
		for b.Loop() {
			replayed := must(whatif.Replay(archive.Walk(b.Context(), 0, 0)))
			b.ReportMetric(float64(replayed.Entries), "entries")
			b.ReportMetric(float64(replayed.Differing), "differing")
		}
	})
	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			recording := whatif.Recording{Load: must(whatif.Record(archive.Walk(b.Context(), wall(time.Millisecond), 0), wall(time.Millisecond), wall(10*time.Minute), r.View())), View: r.View()}
			b.ReportMetric(b.Elapsed().Seconds(), "s-reading")
			plan := must(recording.Plan(b.Context(), whatif.Change{Add: []whatif.Nodes{{Count: 100, Resources: size}}}))
			b.ReportMetric(plan.Estimate.Present.Seconds, "s-covered")
		}
	})
}
