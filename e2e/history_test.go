package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

var (
	readingCommands = []string{"apps --all", "containers --all", "nodes", "labels", "queues", "config show", "why 2"}
	lengthOfWait    = regexp.MustCompile(`"\w*(millis|ms)": \d+`)
)

// readings is what the reading commands print, less what changes with every millisecond.
func (c *cluster) readings(flags ...string) (all string) {
	for _, line := range readingCommands {
		command := exec.CommandContext(c.ctx, filepath.Join(bin, "weft"), slices.Concat(strings.Fields(line), flags, []string{"-o", "json", "--timeout", "1m"})...)
		command.Env = append(os.Environ(), "WEFT_HOME="+c.Home)
		output, err := command.CombinedOutput()
		if err != nil {
			c.t.Fatalf("%s: %v\n%s", command, err, output)
		}
		all += string(output)
	}
	return lengthOfWait.ReplaceAllString(all, "")
}

func TestThePastIsWhatTheLiveCommandsGave(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	live := map[time.Time]string{}
	remember := func() (at time.Time) {
		c.until("a moment at which nothing changes", func() bool {
			before := c.readings()
			if at = time.Now(); before != c.readings() {
				return false
			}
			live[at] = before
			return true
		})
		return at
	}
	compare := func() {
		t.Helper()
		for at, want := range live {
			if got := c.readings("--at", at.Format(time.RFC3339Nano)); got != want {
				t.Fatalf("at %v the commands gave\n%s\nand now they give\n%s", at, want, got)
			}
		}
	}

	first := c.submit(4, "exec sleep 1000")
	must(c.Running(c.ctx, first, 4))
	second := c.submit(2, "exit 3")
	waiting := remember()
	usage := must(c.Weft.At(waiting).Usage(c.ctx, ""))
	check(c.Weft.Kill(c.ctx, first))
	c.expectEnd(first, events.AppKilled)
	c.expectEnd(second, events.AppFailed)
	remember()
	compare()

	c.killLeader()
	check(c.Weft.Configure(c.ctx, events.Config{Labels: events.Map[events.LabelConfig]{"ssd": {}}}))
	remember()
	c.submit(1, "true")
	compare()

	controllers := []string{"c1", "c2", "c3"}
	check(c.Kill(controllers...))
	for _, name := range controllers {
		check(c.Start(name, nil))
	}
	compare()
	if again := must(c.Weft.At(waiting).Usage(c.ctx, "")); again[0].Seconds["cpu"] != usage[0].Seconds["cpu"] {
		t.Fatalf("the usage was %v, and is now said to have been %v", usage, again)
	}

	// A leader that lacks a time asks the other controllers. Later views first displace those that it remembers.
	var later []time.Time
	for range 3 {
		c.expectEnd(c.submit(1, "true"), events.AppSucceeded)
		later = append(later, time.Now())
	}
	c.expectEnd(c.submit(1, "true"), events.AppSucceeded)
	for _, at := range later {
		must(c.Weft.At(at).Apps(c.ctx, true))
	}
	must(c.Agree(c.ctx))
	archive := filepath.Join(c.Dir(must(c.Leader(c.ctx))), "data", "history")
	check(os.Rename(archive, archive+".gone"))
	compare()

	if err := c.Weft.At(waiting).Kill(c.ctx, first); !errors.Is(err, events.Invalid) {
		t.Fatalf("a command in the past gave %v", err)
	}
}

func TestFollowingEventsOutlastsTheLeader(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	const jobs = 9
	followed := make(chan []events.Happening)
	go func() {
		var all []events.Happening
		for happening, err := range c.Weft.History(ctx, events.ListHistory{Wait: true}) {
			if all = append(all, happening); err != nil || happening.App == jobs && happening.Kind == events.KindEnd {
				break
			}
		}
		followed <- all
	}()
	for app := range client.AppID(jobs) {
		if c.submit(2, "true"); app%3 == 1 {
			c.killLeader()
		}
		c.expectEnd(app+1, events.AppSucceeded)
	}
	got := <-followed
	var want []events.Happening
	for happening, err := range c.Weft.History(ctx, events.ListHistory{}) {
		check(err)
		want = append(want, happening)
	}
	if len(got) < 3*jobs || len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
		t.Fatalf("followed\n%v\nbut the history is\n%v", got, want)
	}
}
