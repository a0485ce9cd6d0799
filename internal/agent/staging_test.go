package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stage is a staging whose loop is the test. The user's name says how a fetch goes.
type stage struct {
	*staging
	t       *testing.T
	loop    chan func()
	started []supervisor.Launch
}

func newStage(t *testing.T) *stage {
	staging, err := newStaging(t.TempDir(), 1<<20, func(ctx context.Context, user, _ string) (io.ReadCloser, error) {
		switch user {
		case "gone":
			return nil, events.Refuse(events.NotFound, "it is gone")
		case "slow":
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return io.NopCloser(strings.NewReader("text")), nil
	})
	check(t, err)
	s := &stage{staging: staging, t: t, loop: make(chan func(), 10)}
	s.onLoop = func(do func()) { s.loop <- do }
	s.start = func(l supervisor.Launch) { s.started = append(s.started, l) }
	check(t, s.reset())
	return s
}

func (s *stage) ship(id uint64, user string) {
	s.begin(s.t.Context(), supervisor.Launch{ID: id}, user, []events.File{{Name: "f", Size: 4, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte("text")))}})
	synctest.Wait()
}

// expect lets the loop hear of so many containers, and then counts starts and directories.
func (s *stage) expect(heard, started, dirs int) {
	s.t.Helper()
	for range heard {
		(<-s.loop)()
	}
	synctest.Wait()
	if left, _ := os.ReadDir(s.dir); len(s.started) != started || len(left) != dirs || len(s.pending) > 0 {
		s.t.Fatalf("started %+v, and left %v and %v", s.started, left, s.pending)
	}
}

func TestStagingEndsInADirectoryOrAReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		s.ship(1, "ann")
		s.ship(2, "gone")
		s.expect(2, 2, 1)
		_, err := os.Stat(filepath.Join(s.started[0].Prepared, "f"))
		check(t, err)
		check(t, os.RemoveAll(s.dir))
		s.ship(3, "ann")
		s.expect(1, 3, 0)
		if gone, broken := s.started[1], s.started[2]; !strings.Contains(gone.Refusal, "it is gone") || gone.Fault != "" || broken.Fault == "" || broken.Refusal != "" {
			t.Errorf("a missing file gives %+v, and a broken disk %+v", gone, broken)
		}
	})
}

func TestACancelledContainerNeverStartsAndLeavesNothing(t *testing.T) {
	for _, cancel := range []func(*stage){
		func(s *stage) { s.cancel([]uint64{1, 2, 77}) },
		func(s *stage) {
			check(s.t, os.MkdirAll(filepath.Join(s.dir, "left", "behind"), 0o700))
			check(s.t, s.reset())
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage(t)
			s.ship(1, "slow")
			s.ship(2, "ann") // it is ready, but the loop has not heard
			cancel(s)
			s.expect(2, 0, 0)
		})
	}
}
