package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/client"
	"github.com/weft/weft/internal/dev"
)

func init() { trials["weft-scale"] = weftScale }

// weftScale has no peer: a million containers on 10,000 nodes.
func weftScale(l *lab) {
	const nodes, containers = 10_000, 1_000_000
	record := func(name, unit string, runs ...float64) {
		l.record(work{Name: "At scale: " + name, Unit: unit}, weft, runs...)
	}
	c := l.startControllers(dev.Options{Nodes: new(0)})
	c.addNodes(nodes, "cpu=101,memory=256Gi")

	leader := must(procfs.NewProc(c.PID(must(c.Leader(l.ctx)))))
	time.Sleep(3 * time.Second) // for the last to join
	spent, began := must(leader.Stat()).CPUTime(), time.Now()
	time.Sleep(10 * time.Second)
	record("the idle leader", "cores", (must(leader.Stat()).CPUTime()-spent)/time.Since(began).Seconds())

	record("granting a million", "s", c.fill(c.startMasters(10), containers).Seconds())
	record("the largest controller", "MiB", c.largestResidentMiB())
	record("99th percentile of a grant during a snapshot", "ms", c.grantDuringSnapshot())

	next, back := c.failOver(nodes)
	record("failover", "ms", next)
	record("a restarted controller, until it has the leader's state", "ms", back)
}

// grantDuringSnapshot asks for one container after another until the leader has begun
// and finished a snapshot, and judges the grants from 100 before it began to its end.
func (c *weftCluster) grantDuringSnapshot() float64 {
	const before = 100
	pattern := fmt.Sprint(c.Dir(must(c.Leader(c.ctx))), "/data/snapshots/*")
	known, master := must(filepath.Glob(pattern)), c.startMasters(1)[0]
	var times []float64
	for first := -1; ; {
		began := time.Now()
		check(master.Ask(c.ctx, 0, client.Request{Count: 1, Resources: client.Amounts{"cpu": "1m", "memory": "1Mi"}}))
		must(master.Next(c.ctx))
		times = append(times, milliseconds(time.Since(began)))
		fresh := slices.DeleteFunc(must(filepath.Glob(pattern)), func(path string) bool { return slices.Contains(known, path) })
		if len(fresh) > 0 && first < 0 {
			first = max(len(times)-before, 0)
		}
		if len(fresh) > 0 && !strings.HasSuffix(fresh[0], ".tmp") {
			times = slices.Sorted(slices.Values(times[first:]))
			return times[(len(times)*99+99)/100-1]
		}
	}
}
