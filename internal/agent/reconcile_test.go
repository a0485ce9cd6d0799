package agent

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
)

type ids = []events.ContainerID

// assigned lists containers to start and ones that run, at a revision.
func assigned(revision uint64, horizon events.ContainerID, starting, running ids) *events.Assignment {
	a := &events.Assignment{
		Revision: events.Revision{Index: revision}, Instance: 1, Active: true, Interval: time.Hour,
		Horizon: horizon, Starting: starting, Running: running,
	}
	for _, id := range starting {
		a.Launches = append(a.Launches, events.Launch{Tasks: []events.Task{{Container: id}}})
	}
	return a
}

type script struct {
	*Reconciler
	t   *testing.T
	now time.Duration
}

func newScript(t *testing.T, adopted ...supervisor.Status) *script {
	s := &script{Reconciler: NewReconciler(events.Register{Instance: 1}), t: t}
	s.Adopt(adopted)
	s.expect("register")
	return s
}

func (s *script) answer(a *events.Assignment) { s.Answered(a, nil, s.now) }

func (s *script) ends(id uint64) {
	s.Observe([]supervisor.Status{{ID: id, Outcome: supervisor.Exited}})
}

func (s *script) expect(want string) {
	s.t.Helper()
	actions := s.Step(s.now)
	var did []string
	for _, launch := range actions.Start {
		did = append(did, fmt.Sprint("start ", launch.Tasks[0].Container))
	}
	for i, list := range [][]uint64{actions.Stop, actions.Kill, actions.Forget} {
		for _, id := range list {
			did = append(did, fmt.Sprint([]string{"stop ", "kill ", "forget "}[i], id))
		}
	}
	switch call := actions.Call.(type) {
	case *events.Register:
		did = append(did, "register")
	case *events.Report:
		did = append(did, fmt.Sprintf("report %d started, %d ended", len(call.Started), len(call.Exits)))
	}
	if got := strings.Join(did, "; "); got != want {
		s.t.Fatalf("the step did %q, not %q", got, want)
	}
}

func TestAnExitIsResentUntilCommittedAndAStaleListCannotRestartIt(t *testing.T) {
	s := newScript(t)
	first := assigned(1, 2, ids{1}, nil)
	s.answer(first)
	s.expect("start 1")
	s.Assign(first)
	s.expect("")
	s.ends(1)
	s.expect("report 0 started, 1 ended")
	s.Answered(nil, events.Unavailable, s.now)
	s.now += refusedPause
	s.expect("report 0 started, 1 ended")
	s.answer(assigned(2, 2, nil, nil))
	s.expect("forget 1")
	s.Assign(first)
	s.expect("")
}

func TestNothingIsDoneOnAPushUntilRegistered(t *testing.T) {
	s := newScript(t, supervisor.Status{ID: 5})
	s.Assign(assigned(1, 9, ids{1}, nil))
	s.expect("")
	s.answer(assigned(4, 9, nil, ids{5}))
	s.expect("")
}

func TestAListSaysNothingOfContainersPastItsHorizon(t *testing.T) {
	s := newScript(t, supervisor.Status{ID: 5})
	s.answer(assigned(1, 5, nil, nil))
	s.expect("")
}

func TestAStaleContainerGoesBeforeAnotherStarts(t *testing.T) {
	s := newScript(t, supervisor.Status{ID: 1})
	s.answer(assigned(1, 3, ids{2}, nil))
	s.expect("kill 1")
	s.expect("")
	s.ends(1)
	s.expect("start 2; forget 1")
}

func TestARunningContainerThatIsUnknownHereIsNeverStarted(t *testing.T) {
	s := newScript(t)
	s.answer(assigned(1, 2, nil, ids{1}))
	s.expect("stop 1")
}

func TestAStartIsReportedAfterAShortWait(t *testing.T) {
	s := newScript(t, supervisor.Status{ID: 1})
	s.answer(assigned(1, 2, ids{1}, nil))
	s.expect("")
	s.now += startNews
	s.expect("report 1 started, 0 ended")
}

func TestAnAgentWhoseNameWasTakenStopsItsOwnAndStartsNoOthers(t *testing.T) {
	s := newScript(t, supervisor.Status{ID: 1})
	s.answer(assigned(1, 2, nil, ids{1}))
	taken := assigned(2, 3, ids{2}, nil)
	taken.Instance = 2
	s.Assign(taken)
	s.expect("kill 1; register")
}
