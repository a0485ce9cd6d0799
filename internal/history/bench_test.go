package history_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/state"
)

// BenchmarkLargeCluster has 5,000 nodes, 100,000 live containers and as many ended ones
// as are kept. It records the longest segment, and asks for the view at its end.
func BenchmarkLargeCluster(b *testing.B) {
	r := start(b)
	r.OnCommit = nil
	for i := range 5000 {
		r.addNode(fmt.Sprint("node", i), "20")
	}
	node := events.NodeID(0)
	finishOneNode := func() {
		node = node%5001 + 1
		report := &events.Report{Instance: 1}
		for id := range r.View().Walk(r.View().Load(node).Live, state.ByNode) {
			report.Exits = append(report.Exits, events.Exit{Container: id, Cause: events.CauseExited})
		}
		r.Advance(time.Millisecond)
		check(r.Call(events.Identity{Role: events.RoleNode, Name: r.View().NodeName(node)}, report, nil))
	}
	for range 600 {
		check(r.Call(ann, job(2000), nil))
	}
	for r.View().Ended.Len < 250_000 {
		finishOneNode()
	}

	r.open(b.TempDir())
	base, before := r.View(), r.View()
	snapshot := timed(func() {
		r.archive.Reach(base)
		check(r.archive.Sync(b.Context()))
	})
	var estimate, recording time.Duration
	r.OnCommit = func(data []byte, view *state.State) {
		step := history.Step{Entry: must(events.DecodeEntry(data)), Before: before, After: view}
		before, estimate = view, estimate+history.ReplayTime(step)
		recording += timed(func() {
			r.archive.Record(step, data)
			r.archive.Spans()
		})
	}
	whole := timed(func() {
		for estimate < history.LongestReplay*99/100 {
			finishOneNode()
		}
	})
	check(r.archive.Close())

	for b.Loop() {
		must(must(history.Read(r.dir)).At(b.Context(), r.View().Stamp.Wall-1))
	}
	load := timed(func() { must(must(history.Read(r.dir)).At(b.Context(), base.Stamp.Wall)) })
	grants, size := float64(r.View().LastContainer-base.LastContainer), int64(0)
	for _, file := range must(os.ReadDir(r.dir)) {
		size += must(file.Info()).Size()
	}
	for unit, value := range map[string]float64{
		"s/snapshot": snapshot.Seconds(), "s/load": load.Seconds(), "s/recording": recording.Seconds(), "s/running": (whole - recording).Seconds(),
		"grants": grants, "MiB": float64(size) / (1 << 20),
	} {
		b.ReportMetric(value, unit)
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}
