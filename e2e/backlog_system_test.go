//go:build system

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

// inBulk does something for each index, a thousand at a time, and asks for the status between thousands.
func (c *cluster) inBulk(what string, count int, do func(i int) error) {
	began, slowest := time.Now(), time.Duration(0)
	var calls errgroup.Group
	calls.SetLimit(1000)
	for i := range count {
		if calls.Go(func() error { return do(i) }); i%10_000 == 5000 {
			asked := time.Now()
			must(c.Weft.Status(c.ctx))
			slowest = max(slowest, time.Since(asked))
		}
	}
	check(calls.Wait())
	c.t.Logf("%d %s took %v; the slowest status meanwhile took %v", count, what, time.Since(began), slowest)
}

func TestSystemABacklogOfAHundredThousandJobsFitsAGibibyte(t *testing.T) {
	const jobs = 100_000
	c := start(t, dev.Options{Controllers: 3})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	c.ctx = ctx
	controllers := []string{"c1", "c2", "c3"}
	c.Controller = slices.Concat([]string{"sh", "-c", `ulimit -d 1048576 && GOMEMLIMIT=768MiB exec "$@"`, "sh"}, c.Controller)
	check(c.Kill(controllers...))
	for _, name := range controllers {
		check(c.Start(name, nil))
	}
	check(c.Weft.Drain(c.ctx, "n1", nil))
	c.Weft.Notes = func(string) {}

	apps := make([]client.AppID, jobs)
	c.inBulk("submissions", jobs, func(i int) (err error) {
		apps[i], err = c.Weft.Submit(c.ctx, shellJob("true"))
		return err
	})
	c.killLeader()
	waiting := must(c.Weft.Apps(c.ctx, false))
	if slices.Sort(apps); !slices.EqualFunc(waiting, apps, func(a client.AppInfo, id client.AppID) bool { return a.ID == id && a.State == events.AppPending }) {
		t.Fatalf("after a failover, %d applications are listed, and not the %d that wait", len(waiting), jobs)
	}
	c.audit()
	c.inBulk("kills", jobs, func(i int) error { return c.Weft.Kill(c.ctx, apps[i]) })
	if left := must(c.Weft.Apps(c.ctx, false)); len(left) > 0 {
		t.Errorf("%d applications are left", len(left))
	}
	c.expectIdle()
	c.audit()
	for _, name := range controllers {
		if c.PID(name) == 0 {
			t.Fatalf("%s has died", name)
		}
		t.Logf("%s used at most %d MiB", name, must(must(procfs.NewProc(c.PID(name))).NewStatus()).VmHWM>>20)
	}
}
