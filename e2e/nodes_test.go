package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

func TestContainersAndExitCodesSurviveAnAgentRestart(t *testing.T) {
	c := start(t, dev.Options{})
	endsMeanwhile := c.submit(1, rig.Gate+"; echo last words; exit 7")
	runsOn := c.submit(1, `until [ -e "$MARKERS/later" ]; do sleep 0.05; done`)
	started := c.marks("start", 2)
	check(c.Kill("n1"))
	check(c.markers.Open())
	c.until("a task to end", func() bool { return !alive(started[0].PID) || !alive(started[1].PID) })
	check(os.Truncate(filepath.Join(c.Dir("n1"), "data", "agent.json"), 0))
	check(c.Start("n1", nil))

	if info := c.expectEnd(endsMeanwhile, events.AppFailed); info.ExitCode != 7 {
		t.Errorf("the exit code is %d, not 7", info.ExitCode)
	}
	var output bytes.Buffer
	if check(c.Weft.Output(c.ctx, c.containers(endsMeanwhile)[0].ID, false, &output, &output)); output.String() != "last words\n" {
		t.Errorf("the output is %q", &output)
	}
	check(os.WriteFile(filepath.Join(string(c.markers), "later"), nil, 0o600))
	c.expectEnd(runsOn, events.AppSucceeded)
	if starts := must(c.markers.Read("start")); len(starts) != 2 {
		t.Errorf("two tasks started as %v", starts)
	}
	c.expectIdle()
}

func TestALostNodesWorkIsRerunElsewhereAndItsStaleCopyIsStopped(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3, Nodes: new(2), NodeTimeout: 4 * time.Second})
	app := c.submit(1, rig.Gate) // with no retries
	stale := c.marks("start", 1)[0]
	node := c.containers(app)[0].Node
	registered := map[string]events.WallTime{}
	for _, n := range must(c.Weft.Nodes(c.ctx)) {
		registered[n.Name] = n.Registered
	}
	check(c.Kill(node))
	c.killLeader()

	c.marks("start", 2)
	if all := c.containers(app); all[0].Cause != events.CauseNodeLost || all[1].Node == node || all[1].Index != 0 {
		t.Fatalf("the containers are %+v", all)
	}
	for _, other := range must(c.Weft.Nodes(c.ctx)) {
		if other.Name != node && other.Registered != registered[other.Name] {
			t.Errorf("%s was lost too, although its agent runs", other.Name)
		}
	}
	if !alive(stale.PID) {
		t.Error("a cut-off node's container must run on")
	}
	check(c.Start(node, nil))
	c.until("the stale copy to be stopped", func() bool { return !alive(stale.PID) })
	check(c.markers.Open())
	c.expectEnd(app, events.AppSucceeded)
	if finished := c.marks("finish", 1); len(finished) != 1 || finished[0].Container == stale.Container {
		t.Errorf("the task finished as %v", finished)
	}
	c.expectIdle()
}

func TestWorkUnderAKilledSupervisorIsRerunOnce(t *testing.T) {
	c := start(t, dev.Options{})
	app := c.submit(1, rig.Gate)
	first := c.marks("start", 1)[0]
	check(syscall.Kill(must(must(procfs.NewProc(first.PID)).Stat()).PPID, syscall.SIGKILL))
	c.marks("start", 2)
	if alive(first.PID) {
		t.Error("two copies of the task run")
	}
	check(c.markers.Open())
	c.expectEnd(app, events.AppSucceeded)
	if all := c.containers(app); len(all) != 2 || all[0].Cause != events.CauseInterrupted || all[0].ExitCode != nil {
		t.Errorf("the containers are %+v", all)
	}
}

func TestKillEndsTheWholeProcessTree(t *testing.T) {
	c := start(t, dev.Options{})
	app := c.submit(1, `(setsid env -i sh -c 'trap "" TERM; echo $$ > "$0/daemon"; while :; do sleep 1; done' "$MARKERS" &); sleep 1000`)
	var daemon int
	c.until("the daemon to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(string(c.markers), "daemon"))
		daemon, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return daemon != 0
	})
	check(c.Weft.Kill(c.ctx, app))
	c.expectEnd(app, events.AppKilled)
	if alive(daemon) {
		t.Error("the container's resources were freed while its daemon runs")
	}
	c.expectIdle()
}

func TestANodeCountsOnceHoweverOftenItRestarts(t *testing.T) {
	c := start(t, dev.Options{Resources: client.Amounts{"cpu": "8", "memory": "1Gi"}})
	for cores := int64(8); cores >= 4; cores-- {
		check(c.Kill("n1"))
		check(c.Start("n1", client.Amounts{"cpu": fmt.Sprint(cores), "memory": "1Gi"}))
		c.until("the one node to have its new size", func() bool {
			nodes := must(c.Weft.Nodes(c.ctx))
			return len(nodes) == 1 && nodes[0].Capacity.Get("cpu") == cores*1000
		})
	}
}

func TestAnUnhealthyNodeKeepsItsWorkTakesNoMoreAndReturnsUnaided(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	fault := filepath.Join(t.TempDir(), "fault")
	c.Agent = append(slices.Clip(c.Agent), "--health-interval", "50ms", "--health-check", "! cat "+fault)
	check(c.Kill("n1"))
	check(c.Start("n1", nil))
	running := c.submit(1, rig.Gate)
	c.marks("start", 1)

	check(os.WriteFile(fault, []byte("the fan has stopped\n"), 0o600))
	c.until("the node to be unhealthy", func() bool {
		node := must(c.Weft.Nodes(c.ctx))[0]
		return node.State == events.NodeIsUnhealthy && node.Unhealthy == "the fan has stopped"
	})
	waiting := c.submit(1, "true")
	c.killLeader()
	check(c.markers.Open())
	c.expectEnd(running, events.AppSucceeded)
	if granted := c.containers(waiting); len(granted) > 0 {
		t.Errorf("an unhealthy node was given %+v", granted)
	}
	check(os.Remove(fault))
	c.expectEnd(waiting, events.AppSucceeded)
	c.expectIdle()
}

func TestAnAgentFindsItsRackInATopologyTable(t *testing.T) {
	c := start(t, dev.Options{Nodes: new(0)})
	table := t.TempDir() + "/topology"
	check(os.WriteFile(table, []byte("10.0.0.1 /hall/r1\n127.0.0.1 /hall/r7\n"), 0o600))
	c.startOwnAgent("--topology-table", table)
	c.until("the node to register in its rack", func() bool {
		nodes := must(c.Weft.Nodes(c.ctx))
		return len(nodes) == 1 && nodes[0].Rack == "/hall/r7"
	})
}
