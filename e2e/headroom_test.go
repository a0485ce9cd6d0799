package e2e

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/hadoop/pb"
)

var negativeFigure = regexp.MustCompile(`.{0,40}": ?-\d`)

// expectNoNegativeFigure reads every figure of capacity that people and masters are given.
func (m *yarnMaster) expectNoNegativeFigure() {
	m.t.Helper()
	text := m.readings()
	for _, path := range []string{"/metrics", "/nodes", "/scheduler"} {
		text += m.expectWeb("GET", path, "", 200, "")
	}
	if found := negativeFigure.FindString(text); found != "" {
		m.t.Fatalf("a figure is negative: %s", found)
	}
	if room := m.allocate().Headroom; room.GetVirtualCores() != 0 || room.GetMemory() < 0 {
		m.t.Fatalf("in a full cluster, the headroom is %v", room)
	}
}

func TestNoFigureIsNegativeWhenAFullClusterShrinks(t *testing.T) {
	t.Parallel()
	c := start(t, dev.Options{Nodes: new(2), NodeTimeout: 4 * time.Second})
	master := c.yarnUser("ann").master(&pb.Submission{}, "")
	filler := c.submit(8, "sleep 1000")
	must(c.Running(c.ctx, filler, 8))
	watchUntil := func(holds func(client.NodeInfo) bool) {
		t.Helper()
		for reached := false; !reached; time.Sleep(300 * time.Millisecond) {
			reached = slices.ContainsFunc(must(c.Weft.Nodes(c.ctx)), holds)
			master.expectNoNegativeFigure()
		}
		c.audit()
	}
	check(c.Kill("n2"))
	watchUntil(func(n client.NodeInfo) bool { return n.State == events.NodeIsLost })
	// The other comes back smaller than what it runs, which shows as more in use than it has.
	check(c.Start("n1", client.Amounts{"cpu": "2", "memory": "1Gi"}))
	watchUntil(func(n client.NodeInfo) bool {
		return n.Capacity.Get("cpu") == 2000 && n.Used.Get("cpu") == 4000
	})
	master.expectWeb("GET", "/metrics", "", 200, `"allocatedVirtualCores":4,`)
	for _, app := range []client.AppID{filler, master.id()} {
		check(c.Weft.Kill(c.ctx, app))
		c.expectEnd(app, events.AppKilled)
	}
	c.expectSettled(filler, master.id())
}
