package chaos

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/faultfs"
	"github.com/weft/weft/e2e/faultnet"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
)

// patience bounds whatever must happen once no fault is in its way.
const patience = time.Minute

// What the cluster is set up with, and the audit holds it to.
const (
	nodeMilliCPU  = 2500
	limitedQueue  = "limited"
	queueMilliCPU = 1500
	fastLabel     = "fast"
	emptyLabel    = "empty" // no node has it
)

var nodes = map[string]struct{ rack, label string }{"n1": {"/r1", ""}, "n2": {"/r2", ""}, "n3": {"/r1", fastLabel}}

type setting struct {
	bin         string
	seed        uint64
	root        bool // each host has a network namespace and a volume that can be broken
	longestHold time.Duration

	controllerFlags, agentFlags []string
}

// cluster is three controllers and three nodes, set up with an operator's commands.
type cluster struct {
	setting
	dir      string
	ctx      context.Context // ends at the first failure
	fail     context.CancelCauseFunc
	timeline *log.Logger
	markers  rig.Markers
	network  *faultnet.Network
	admin    *client.Client
	cleanups []func()

	hosts, controllers, agents []*host
	spare                      *host // a controller's machine that is not in the group
	leader                     *host // when the cluster was last whole
	hashes                     hashes
}

// withCluster runs a test on a new cluster, and keeps its directory if anything fails.
func withCluster(t *testing.T, s setting, use func(*cluster)) {
	c := &cluster{setting: s, dir: must(os.MkdirTemp("", "weft-chaos-")), hashes: hashes{}} //nolint:usetesting // it must outlast a failure
	t.Logf("seed %d, in %s", s.seed, c.dir)
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.markers = rig.Markers(c.dir)
	timeline := must(os.Create(filepath.Join(c.dir, "timeline")))
	c.timeline = log.New(timeline, "", log.LstdFlags|log.Lmicroseconds)
	check(os.WriteFile(filepath.Join(c.dir, "seed"), fmt.Appendln(nil, s.seed), 0o600))

	c.guard(func() {
		c.found()
		use(c)
	})
	for _, cleanup := range slices.Backward(c.cleanups) {
		c.guard(cleanup)
	}
	if err := errors.Join(context.Cause(c.ctx), c.checkLogs(), timeline.Close()); err != nil {
		t.Fatalf("%v\nThe seed was %d. The timeline, the tasks' marks and each host's log and data are in %s", err, s.seed, c.dir)
	}
	if c.fail(nil); !*keepFlag {
		check(os.RemoveAll(c.dir))
	}
}

// guard turns a panic into the cluster's failure.
func (c *cluster) guard(do func()) {
	defer func() {
		if cause := recover(); cause != nil && c.ctx.Err() == nil {
			c.note("FAILED: %v\n%s", cause, debug.Stack())
			c.fail(fmt.Errorf("%v", cause))
		}
	}()
	do()
}

func (c *cluster) atEnd(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

func (c *cluster) note(format string, args ...any) { c.timeline.Printf(format, args...) }

func (c *cluster) checkLogs() (err error) {
	for _, path := range slices.Concat(must(filepath.Glob(c.dir+"/*/log")), must(filepath.Glob(c.dir+"/*/disk/data/*/supervisor.log"))) {
		if found := rig.CheckLog(string(must(os.ReadFile(path)))); found != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", path, found))
		}
	}
	return err
}

func (c *cluster) found() {
	if c.root {
		c.network = must(faultnet.New())
		c.atEnd(func() { check(c.network.Close()) })
	}
	first := c.newHost("c1", "controller", c.controllerFlags)
	first.setUp("init", "--admin", "chaos")
	first.start()
	c.controllers, c.admin = []*host{first}, c.connect(patience)
	c.join(c.newHost("c2", "controller", c.controllerFlags))
	c.join(c.newHost("c3", "controller", c.controllerFlags))
	c.spare = c.newHost("c4", "controller", c.controllerFlags)
	check(c.admin.Configure(c.ctx, events.Config{
		Labels:   events.Map[events.LabelConfig]{fastLabel: {}, emptyLabel: {}},
		Queues:   events.Map[events.QueueConfig]{events.DefaultQueue: {}, limitedQueue: {Share: events.Share{Max: cpu(queueMilliCPU)}}},
		Timeouts: events.Timeouts{Node: 3 * time.Second, Master: 2 * patience, Grant: 2 * patience},
	}))
	c.awaitWhole() // so that the nodes learn of every controller
	for _, name := range []string{"n1", "n2", "n3"} {
		h := c.newHost(name, "nodeagent", c.agentFlags)
		h.flags = append(h.flags, "--rack", nodes[name].rack, "--address", h.ip, "--run-as", "agent", "--isolation", "none",
			"--resources", fmt.Sprintf("cpu=%dm,memory=8Gi", nodeMilliCPU))
		h.setUp("join", must(c.admin.Invite(c.ctx, events.Invite{Role: events.RoleNode})))
		h.start()
		c.agents = append(c.agents, h)
	}
	c.awaitNodes()
	for name, node := range nodes {
		check(c.admin.SetLabels(c.ctx, map[string]string{name: node.label}))
	}
}

func cpu(milli int) client.Amounts { return client.Amounts{"cpu": fmt.Sprint(milli, "m")} }

func (c *cluster) newHost(name, program string, flags []string) *host {
	h := &host{cluster: c, name: name, program: program, flags: slices.Clone(flags)}
	check(os.MkdirAll(h.disk(), 0o700))
	if c.root {
		h.machine, h.volume = must(c.network.Add()), must(faultfs.Mount(h.disk()))
		h.ip = h.machine.Address.String()
		c.atEnd(func() { check(errors.Join(h.machine.PowerOff(), h.volume.Unmount())) })
	} else {
		h.ip = rig.NewAddress()
		c.atEnd(func() { check(agent.StopContainers(h.data())) })
	}
	c.atEnd(func() { kill(h) })
	c.hosts = append(c.hosts, h)
	return h
}

func (c *cluster) join(h *host) {
	h.setUp("join", must(c.admin.Invite(c.ctx, events.Invite{Role: events.RoleController})))
	h.start()
	c.controllers = append(c.controllers, h)
}

// connect makes a client whose calls give up after timeout.
func (c *cluster) connect(timeout time.Duration) *client.Client {
	weft := must(client.ConnectFile(client.CredentialPath(c.dir)))
	weft.Timeout, weft.Notes = timeout, func(string) {}
	c.atEnd(weft.Close)
	return weft
}

func (c *cluster) eventually(what string, try func(context.Context) error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	if err := rig.Until(ctx, func() error { return try(ctx) }); err != nil {
		panic(fmt.Errorf("waiting for %s: %w", what, err))
	}
}

func (c *cluster) until(what string, holds func() bool) {
	c.eventually(what, func(context.Context) error {
		if holds() {
			return nil
		}
		return errors.New("it has not happened")
	})
}

func (c *cluster) sleep(length time.Duration) {
	select {
	case <-c.ctx.Done():
		panic(c.ctx.Err())
	case <-time.After(length):
	}
}

// awaitWhole waits until every controller votes and has caught up, and compares their states.
func (c *cluster) awaitWhole() (status client.Status) {
	c.eventually("every controller to catch up", func(ctx context.Context) (err error) {
		status, err = c.admin.CheckWhole(ctx)
		check(c.hashes.add(status))
		i := slices.IndexFunc(c.controllers, func(h *host) bool { return h.name == status.Leader })
		if err != nil || i < 0 || len(status.Controllers) != len(c.controllers) {
			return errors.Join(err, fmt.Errorf("they are %+v", status.Controllers))
		}
		c.leader = c.controllers[i]
		return nil
	})
	return status
}

func (c *cluster) awaitNodes() {
	c.until("every node to be active", func() bool {
		return len(nodes) == len(slices.DeleteFunc(must(c.admin.Nodes(c.ctx)), func(n client.NodeInfo) bool {
			return n.State != events.NodeIsActive || n.Silent
		}))
	})
}

func without(hosts []*host, one *host) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h == one })
}
