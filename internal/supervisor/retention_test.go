//go:build linux

package supervisor

import (
	"os"
	"testing"
	"time"
)

func TestOutputAgesFromWhenItsContainerIsForgotten(t *testing.T) {
	n := newNode(t)
	n.launch(Launch{ID: 1, Argv: shell("head -c 1000000 /dev/zero"), MaxOutput: 80_000})
	n.expect(1, Exited, 0, "")
	stdout, stderr := OutputPaths(n.dir, 1)
	long := time.Now().Add(-48 * time.Hour)
	expectEqual(t, MeasureOutput(n.dir, 1), KeptOutput{ID: 1, Size: 80_000 + blockSize})

	starts, err := segmentStarts(stdout)
	check(t, err)
	for _, start := range starts {
		check(t, os.Chtimes(segmentPath(stdout, start), long, long))
	}
	check(t, os.Chtimes(stderr, long, long))
	check(t, n.Forget([]uint64{1}))
	n.barrier(2)
	if kept := MeasureOutput(n.dir, 1); kept.Forgotten.Before(long.Add(time.Hour)) {
		t.Errorf("it counts as forgotten at %v", kept.Forgotten)
	}
}

func TestPrunedOutputDiffersFromNone(t *testing.T) {
	const pruned, alsoPruned, neverStarted, kept = 1, 2, 3, 4
	n := newNode(t)
	n.launch(Launch{ID: pruned, Argv: shell("seq 10000; seq 10000 >&2"), MaxOutput: 8000})
	n.stop(neverStarted, 0)
	n.barrier(alsoPruned)
	n.barrier(kept)
	n.expect(pruned, Exited, 0, "")
	check(t, PruneOutput(n.dir, pruned))
	check(t, PruneOutput(n.dir, alsoPruned))
	for id, want := range map[uint64]bool{pruned: true, alsoPruned: true, neverStarted: false, kept: false} {
		expectEqual(t, OutputPruned(n.dir, id), want)
	}
	var left []uint64
	check(t, EachOutput(n.dir, func(id uint64) { left = append(left, id) }))
	expectEqual(t, left, []uint64{kept})
	expectEqual(t, MeasureOutput(n.dir, pruned).Size, 0)
}
