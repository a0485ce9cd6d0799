package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

// collect reads a master's news until it has the given numbers of grants and completions.
func (c *cluster) collect(master *client.Master, grants, completions int) (all client.News) {
	c.t.Helper()
	for len(all.Grants) < grants || len(all.Completions) < completions {
		news := must(master.Next(c.ctx))
		all.Grants, all.Completions = append(all.Grants, news.Grants...), append(all.Completions, news.Completions...)
	}
	if len(all.Grants) != grants || len(all.Completions) != completions {
		c.t.Fatalf("the news is %+v, not %d grants and %d completions", all, grants, completions)
	}
	return all
}

func TestAMastersAsksGrantsAndCompletionsCrossFailovers(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	master := must(c.Weft.StartMaster(c.ctx, client.Job{Name: "test"}))
	check(master.Ask(c.ctx, 1, client.Request{Count: 5})) // one more than fits
	c.killLeader()
	grants := c.collect(master, 4, 0).Grants
	check(master.Start(c.ctx, c.markers.Command(rig.Gate+"; exit 3"), grants[0].Container))
	check(master.Start(c.ctx, c.markers.Command("sleep 1000"), grants[1].Container))
	c.marks("start", 2)
	check(c.markers.Open())
	c.killLeader()

	if ended := c.collect(master, 1, 1).Completions[0]; ended.Container != grants[0].Container || ended.ExitCode != 3 {
		t.Errorf("the completion is %+v", ended)
	}
	check(master.Release(c.ctx, grants[1].Container, grants[2].Container))
	for _, ended := range c.collect(master, 0, 2).Completions {
		if ended.Cause != events.CauseReleased {
			t.Errorf("the completion is %+v", ended)
		}
	}
	check(master.Finish(c.ctx, errors.New("two\nlines")))
	if info := c.expectEnd(master.App(), events.AppFailed); info.Message != "two lines" {
		t.Errorf("the message is %q", info.Message)
	}
	if _, err := master.Next(c.ctx); !errors.Is(err, events.Stale) {
		t.Errorf("after the end, Next gave %v", err)
	}
	c.expectIdle()
}

func TestAMasterThatIsGoneLosesItsContainersAndABusyOneDoesNot(t *testing.T) {
	c := start(t, dev.Options{})
	check(c.Weft.Configure(c.ctx, events.Config{Timeouts: events.Timeouts{Master: 2 * time.Second}}))
	busy := must(c.Weft.StartMaster(c.ctx, client.Job{Name: "busy"}))
	other := must(client.ConnectFile(client.CredentialPath(c.Home)))
	gone := must(other.StartMaster(c.ctx, client.Job{Name: "gone"}))
	check(gone.Ask(c.ctx, 0, client.Request{Count: 2}))
	other.Close()

	c.expectEnd(gone.App(), events.AppFailed)
	check(busy.Finish(c.ctx, nil))
	c.expectIdle()
}
