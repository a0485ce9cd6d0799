package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/client"
)

// roundsPerCluster keeps a cluster from forgetting finished work before the audit.
const roundsPerCluster = 500

// campaign makes faults in one cluster.
type campaign struct {
	*cluster
	dice
	load   *workload
	probe  *master
	totals *totals
}

func runCampaign(t *testing.T, s setting, from []kind, faults int) {
	d := newDice(s.seed)
	sum := &totals{began: time.Now(), recoveries: map[string][]time.Duration{}, causes: map[string]int{}, failovers: map[string][]time.Duration{}}
	defer func() { t.Log(sum) }()
	for rounds := range slices.Chunk(deal(d, from, faults), roundsPerCluster) {
		withCluster(t, s, func(cluster *cluster) {
			c := &campaign{cluster: cluster, dice: d.fork(), totals: sum, load: startWorkload(cluster, d.fork(), 200*time.Millisecond)}
			c.probe = c.load.startMaster(c.connect(patience), client.Request{Resources: tiny})
			c.settle()
			for _, round := range rounds {
				c.play(round)
			}
			c.probe.finish()
			c.audit()
		})
	}
}

// play makes a round's faults, holds them, heals them, and waits for the cluster to recover.
func (c *campaign) play(round []kind) {
	c.sleep(c.upTo(100 * time.Millisecond)) // so that faults fall anywhere in the programs' own cycles
	var heals []func()
	for _, k := range round {
		c.note("FAULT: %s (%s leads)", k.name, c.leader)
		heals = append(heals, k.inject(c))
	}
	if round[0].class != alone {
		c.sleep(c.longestHold/4 + c.upTo(c.longestHold*3/4))
	}
	c.note("healing")
	healed := time.Now()
	for _, heal := range heals {
		if heal != nil {
			heal()
		}
	}
	c.settle()
	for _, k := range round {
		c.totals.recoveries[k.name] = append(c.totals.recoveries[k.name], time.Since(healed))
	}
}

// settle restarts what is down, and expects the cluster to be whole and to grant.
func (c *campaign) settle() {
	for _, h := range slices.Concat(c.controllers, c.agents) {
		if !h.runs() {
			h.start()
		}
	}
	c.awaitNodes()
	c.probe.cycle(1, 0)
	c.awaitWhole()
	c.note("whole")
}

// timeFailover measures from just before a signal to the next grant.
func (c *campaign) timeFailover(name string, signal func()) {
	began := time.Now()
	signal()
	took := c.probe.cycle(1, 0).Sub(began)
	c.note("granted %v after %s", took, name)
	c.totals.failovers[name] = append(c.totals.failovers[name], took)
}

// audit lets the work end, and checks every promise.
func (c *campaign) audit() {
	c.load.stop()
	c.until("usage to return to zero", func() bool {
		return !slices.ContainsFunc(must(c.admin.Nodes(c.ctx)), func(n client.NodeInfo) bool { return len(n.Used) > 0 || n.Containers > 0 })
	})
	for _, queue := range must(c.admin.Queues(c.ctx)) {
		if len(queue.Used) > 0 {
			panic(fmt.Errorf("the nodes are idle, but queue %s uses %v", queue.Name, queue.Used))
		}
	}
	c.until("the replicas to reach the same entry", func() bool {
		all := c.awaitWhole().Controllers
		return all[0].AppliedIndex == all[1].AppliedIndex && all[1].AppliedIndex == all[2].AppliedIndex
	})

	asked := c.load.history.now()
	e := evidence{
		jobs: c.load.jobs, apps: must(c.admin.Apps(c.ctx, true)), marks: must(c.markers.All()),
		containers: must(c.admin.Containers(c.ctx, client.ContainerFilter{All: true})),
	}
	c.load.history.addFinalReads(asked, e.apps)
	check(c.load.history.check(c.dir))
	check(e.check())
	c.totals.add(&e, &c.load.history)
}
