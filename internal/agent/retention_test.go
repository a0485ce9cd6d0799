package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
)

func TestTheOldestEndedOutputGoesFirstAndReadersAreTold(t *testing.T) {
	const size = 10_000 // of each stream
	const running, newest, oldest, middle, neverStarted = 1, 2, 3, 4, 5
	dir, now := t.TempDir(), time.Now()
	write := func(id uint64, size int, age time.Duration) {
		stdout, stderr := supervisor.OutputPaths(dir, id)
		for _, path := range []string{stdout, stderr} {
			check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, make([]byte, size), 0o600), os.Chtimes(path, now, now.Add(-age))))
		}
	}
	for id, hours := range map[uint64]time.Duration{newest: 1, middle: 2, oldest: 3} {
		write(id, size, hours*time.Hour)
	}
	r := &retention{dir: dir, maxAge: 24 * time.Hour, maxSize: 8 * size}
	check(t, r.load())
	expectPruned := func(at time.Time, want string) {
		t.Helper()
		check(t, r.prune(at))
		var pruned []events.ContainerID
		for id := range events.ContainerID(neverStarted + 1) {
			if _, err := newOutput(dir).answer(&events.ReadOutput{Container: id, Ended: true}); errors.Is(err, events.NotFound) {
				pruned = append(pruned, id)
			} else {
				check(t, err)
			}
		}
		if got := fmt.Sprint(pruned); got != want {
			t.Fatalf("pruned %s, not %s", got, want)
		}
	}

	workDir := filepath.Join(dir, "work", fmt.Sprint(running))
	check(t, os.MkdirAll(workDir, 0o700))
	write(running, size, 100*time.Hour)
	r.observe([]supervisor.Status{{ID: running}, {ID: neverStarted, Outcome: supervisor.Interrupted}})
	expectPruned(now, "[]")
	write(running, 2*size, 100*time.Hour)
	expectPruned(now, "[3]")
	expectPruned(now.Add(22*time.Hour+time.Minute), "[3 4]")
	write(running, 10*size, 0)
	expectPruned(now, "[2 3 4]")
	check(t, os.Remove(workDir))
	expectPruned(now, "[1 2 3 4]")
}
