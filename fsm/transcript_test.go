package fsm_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/sim"
)

// TestTranscripts runs the files in testdata. Each step is a command and its
// effects; "go test -rewrite" writes the effects anew, and the invariants are
// checked after every entry so that this cannot bless a wrong total.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		cluster, accepted := audited(t), map[events.AppID]bool{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			before, s := cluster.View(), &step{t: t, cluster: cluster, accepted: accepted, args: args{t, d.CmdArgs}, input: d.Input}
			if err := s.run(d.Cmd); err != nil {
				s.printf("refused (%s): %v", events.AsRefusal(err).Code, err)
			}
			s.printEffects(before, cluster.View())
			return s.out.String()
		})
		windUp(t, cluster, accepted)
	})
}

type step struct {
	t        *testing.T
	cluster  *sim.Cluster
	accepted map[events.AppID]bool
	args
	input string
	out   strings.Builder
}

func (s *step) printf(format string, values ...any) { fmt.Fprintf(&s.out, format+"\n", values...) }

// args reads "key=value" and "key=(a,b)" arguments.
type args struct {
	t    *testing.T
	list []datadriven.CmdArg
}

func (a args) all(key string) []string {
	for _, arg := range a.list {
		if arg.Key == key {
			return append([]string{}, arg.Vals...)
		}
	}
	return nil
}

func (a args) has(key string) bool { return a.all(key) != nil }

func (a args) text(key, otherwise string) string {
	if a.has(key) {
		return strings.Join(a.all(key), ",")
	}
	return otherwise
}

func (a args) number(key string, otherwise int) int {
	return parsed(a, strconv.Atoi, a.text(key, strconv.Itoa(otherwise)))
}

func (a args) duration(key string) time.Duration {
	return parsed(a, time.ParseDuration, a.text(key, "0s"))
}

func (a args) containers(key string) (ids []events.ContainerID) {
	for _, text := range a.all(key) {
		ids = append(ids, events.ContainerID(parsed(a, strconv.Atoi, text)))
	}
	return ids
}

func parsed[T any](a args, parse func(string) (T, error), text string) T {
	value, err := parse(text)
	if err != nil {
		a.t.Fatal(err)
	}
	return value
}

// lines reads the lines under a command, each a word and its own arguments.
func (s *step) lines(visit func(word string, a args)) {
	for line := range strings.Lines(s.input) {
		word, list, err := datadriven.ParseLine(line)
		if err != nil {
			s.t.Fatal(err)
		}
		visit(word, args{s.t, list})
	}
}
