package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/btree"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the storms")
	seedCount = flag.Uint64("seeds", 60, "how many storms to run")
)

// storm is a whole cluster under faults, all drawn from one seed. The leader, FSM,
// scheduler, reconciler, calls and inbox are those that ship. The clock, network,
// log and supervisor are made up, in the storm_*_test.go files.
type storm struct {
	generator
	weather weather
	now     time.Duration
	agenda  *btree.BTreeG[appointment]
	booked  uint64

	timeline *strings.Builder // nil unless it is wanted
	tally    map[string]int

	log      []committed
	replicas []*replica
	reigns   []*reign // the last is the true leader, if it is alive
	electing bool
	machines []*machine
	people   map[events.Identity]*endpoint
	online   []*endpoint
	witness  witness
}

type appointment struct {
	at    time.Duration
	order uint64
	do    func()
}

// violation ends a storm. The number is that of the promise in docs/promises.md.
type violation string

func broken(promise int, format string, args ...any) {
	panic(violation(fmt.Sprintf("promise %d is broken: ", promise) + fmt.Sprintf(format, args...)))
}

func runStorm(seed uint64, timeline *strings.Builder) (s *storm, failure string) {
	s = &storm{timeline: timeline, tally: map[string]int{}, people: map[events.Identity]*endpoint{}, witness: newWitness()}
	s.agenda = btree.NewG(8, func(a, b appointment) bool { return a.at < b.at || a.at == b.at && a.order < b.order })
	s.generator = generator{Rand: rand.New(rand.NewPCG(seed, 1)), view: s.truth, call: s.command}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			failure = string(cause)
		default:
			failure = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
		s.note("the end. %s", failure)
	}()
	s.nodes = oneOf(s, 1, 2, 3, 5, 8)
	s.timeouts = events.Timeouts{Node: oneOf(s, 2*time.Second, 4*time.Second), Master: oneOf(s, 4*time.Second, time.Hour), Grant: oneOf(s, 3*time.Second, time.Hour)}
	s.found(oneOf(s, 1, 3, 3, 3, 5))
	for i := range s.nodes {
		s.addMachine(nodeNamed(i))
	}
	s.await("the first configuration", func() string {
		if s.truth().Config.Queue("a") != nil {
			return ""
		}
		s.configure()
		return "none is accepted"
	})
	s.rage(s.between(5*time.Second, 20*time.Second))
	s.calm()
	s.await("work that fits to be placed", s.unsettled)
	s.await("usage to return to zero", s.killAll)
	s.checkEnd()
	return s, ""
}

func (s *storm) after(delay time.Duration, do func()) {
	s.booked++
	s.agenda.ReplaceOrInsert(appointment{s.now + max(delay, 0), s.booked, do})
}

// repeat does something at random times, a mean apart, for as long as it returns true.
func (s *storm) repeat(mean time.Duration, do func() bool) {
	s.after(s.between(0, 2*mean), func() {
		if do() {
			s.repeat(mean, do)
		}
	})
}

func (s *storm) pass(length time.Duration) {
	for end := s.now + length; ; {
		next, found := s.agenda.Min()
		if !found || next.at > end {
			s.now = end
			return
		}
		s.agenda.DeleteMin()
		s.now = next.at
		next.do()
	}
}

// await lets time pass until there is no complaint.
func (s *storm) await(what string, complaint func() string) {
	s.note("waiting for %s", what)
	for end := s.now + time.Minute; ; s.pass(s.between(200*time.Millisecond, 500*time.Millisecond)) {
		if why := complaint(); why == "" {
			return
		} else if s.now > end {
			broken(5, "after a minute of waiting for %s, %s", what, why)
		}
	}
}

func (s *storm) between(low, high time.Duration) time.Duration {
	return low + time.Duration(s.Int64N(int64(high-low)+1))
}

func (s *storm) chance(percent int) bool { return percent > 0 && s.IntN(100) < percent }

func (s *storm) note(format string, args ...any) {
	if s.timeline != nil {
		fmt.Fprintf(s.timeline, "%9.4f %s\n", s.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// count notes something that the storms must be seen to bring about.
func (s *storm) count(what string, about ...any) {
	s.tally[what]++
	s.note("%s %v", what, about)
}

// truth is the state that the committed log gives.
func (s *storm) truth() *state.State { return s.log[len(s.log)-1].view }

func TestStorms(t *testing.T) {
	var mu sync.Mutex
	var next atomic.Uint64
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the states are small, and copied often
	tally := map[string]int{}
	inParallel(func() bool {
		offset := next.Add(1) - 1
		if offset >= *seedCount {
			return false
		}
		seed := *firstSeed + offset
		s, failure := runStorm(seed, nil)
		mu.Lock()
		defer mu.Unlock()
		for what, count := range s.tally {
			tally[what] += count
		}
		if failure != "" {
			t.Errorf("seed %d: %s\nIts timeline is in %s; repeat it with: make sim SEED=%[1]d SEEDS=1", seed, failure, saveTimeline(seed))
		}
		return !t.Failed()
	})
	if t.Failed() {
		return
	}
	t.Logf("%d seeds, with no violation", *seedCount)
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%9d %s", tally[what], what)
	}
	for _, what := range mustHappen {
		if tally[what] == 0 && *seedCount >= 50 {
			t.Errorf("no storm had this: %s", what)
		}
	}
}

var mustHappen = []string{
	"commit in doubt", "leader deposed", "void entry", "power cut on all controllers", "snapshot restored", "agent killed", "supervisor killed",
	"stale container killed", "ended: exited", "ended: node_lost", "ended: interrupted", "ended: gang_ended", "master told of a grant",
	"relayed for a guest", "node revoked", "ended: preempted", "ended: drained",
}

func inParallel(step func() bool) {
	var all sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		all.Go(func() {
			for more := true; more; {
				more = step()
			}
		})
	}
	all.Wait()
}

func saveTimeline(seed uint64) string {
	var timeline strings.Builder
	runStorm(seed, &timeline)
	file := must(os.CreateTemp("", fmt.Sprint("weft-storm-", seed, "-*.txt")))
	must(file.WriteString(timeline.String()))
	must(0, file.Close())
	return file.Name()
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(4) {
		var timelines [2]strings.Builder
		first, _ := runStorm(seed, &timelines[0])
		runStorm(seed, &timelines[1])
		unwatched, _ := runStorm(seed, nil)
		if timelines[0].String() != timelines[1].String() || first.truth().Hash() != unwatched.truth().Hash() {
			t.Errorf("seed %d runs differently each time", seed)
		}
	}
}
