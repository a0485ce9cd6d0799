// Package agent runs a node agent: it offers a machine's capacity, and has the
// supervisor run what the cluster assigns.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/gpu"
	"github.com/weft/weft/internal/hadoop/nodemanager"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
)

const (
	stopGrace   = 10 * time.Second // between SIGTERM and SIGKILL
	callTimeout = 30 * time.Second // after which a call is made afresh
)

// Config describes an agent. Its node's name is the one in its credential.
type Config struct {
	Dir         string
	Keyring     *transport.Keyring
	Rack        string
	Resources   resources.Amounts // in place of what would be detected
	Attributes  map[string]string
	Address     string // at which other nodes reach this one
	Isolate     bool   // hold containers to their size, as far as this process can
	Health      Health
	AsSubmitter bool     // run containers as their submitters' accounts, which only root can
	Supervise   []string // runs the supervisor of Dir
	Launcher    []string // runs a Hadoop container's launcher
	HadoopPort  int      // or zero to choose one

	MaxOutput      int64         // of one stream
	KeepOutput     time.Duration // after a container ends
	KeepOutputSize int64         // of all containers
	CacheSize      int64         // of shipped files, and of each user's Hadoop resources
}

type agent struct {
	config     Config
	dir        *dataDir
	conn       *transport.Conn
	supervisor *supervisor.Client
	reconciler *Reconciler
	output     *output
	retention  *retention
	staging    *staging
	hadoop     *nodemanager.Manager
	metrics    *metrics
	enforced   []string
	hasGPUs    bool
	gpus       []gpu.Device // if they were detected
}

// Run runs an agent until ctx ends. Its containers go on without it.
func Run(ctx context.Context, config Config) (err error) {
	a := &agent{config: config, metrics: newMetrics()}
	if config.Isolate {
		a.enforced = supervisor.Enforceable()
	}
	registration := events.Register{Rack: config.Rack, Address: config.Address, Enforces: a.enforced, Release: program.Release()}
	if config.AsSubmitter {
		registration.Enforces = append(slices.Clip(a.enforced), "user")
	}
	if a.gpus, err = describe(ctx, &registration, config); err != nil {
		return err
	}
	offer, _, _ := resources.Builtin().Parse(registration.Resources) // describe has read it
	a.hasGPUs = offer.Amounts[resources.GPU] > 0
	if a.conn, err = transport.Dial(config.Keyring); err != nil {
		return err
	}
	defer a.conn.Abort()
	if a.dir, err = openDataDir(config.Dir, a.conn.Credential().Cluster(), a.conn.Self().Name); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.dir.lock.Unlock()) }()
	if config.AsSubmitter { // they must reach their working directories
		if err := os.Chmod(config.Dir, 0o711); err != nil {
			return err
		}
	}
	if a.hadoop, err = nodemanager.Open(nodemanager.Config{
		Dir: filepath.Join(filepath.Dir(a.dir.containers), "hadoop"), Containers: a.dir.containers, CacheSize: config.CacheSize,
		Host: cmp.Or(config.Address, events.Host(a.conn.Self().Name)), Port: config.HadoopPort, Launcher: config.Launcher, Leader: a.conn,
	}); err != nil {
		return err
	}
	defer a.hadoop.Close()
	registration.Instance, registration.Boot, registration.Port = a.dir.instance, a.dir.boot, a.hadoop.Port()
	registration.Unhealthy = config.Health.check(ctx, config.Dir)
	if err := events.Admit(a.conn.Self(), &registration); err != nil {
		return err
	}
	a.reconciler, a.output = NewReconciler(registration), newOutput(a.dir.containers)
	if err := a.conn.OnQuestion(a.answer); err != nil {
		return err
	}
	a.retention = &retention{dir: a.dir.containers, maxAge: config.KeepOutput, maxSize: config.KeepOutputSize}
	if a.staging, err = newStaging(filepath.Dir(a.dir.containers), config.CacheSize, a.conn.Download); err != nil {
		return err
	}
	if err := a.attach(); err != nil {
		return err
	}
	slog.Info("the agent is up", "node", a.conn.Self().Name, "resources", registration.Resources, "enforces", registration.Enforces, "hadoop-port", registration.Port)
	go a.retention.run(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a.conn.OnRevoked(stop)
	go func() {
		if err := a.hadoop.Run(ctx); ctx.Err() == nil {
			slog.Error("no longer serving Hadoop's protocols", "error", err)
		}
	}()
	if err = cmp.Or(a.loop(ctx), context.Cause(ctx)); errors.Is(err, events.Revoked) { // its work has gone to other nodes
		return program.Exit{Code: program.Removed, Cause: errors.Join(err, StopContainers(config.Dir))}
	} else if errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

// attach connects to the supervisor, starting one if need be.
func (a *agent) attach() error {
	client, statuses, err := supervisor.Connect(a.dir.containers, a.config.Supervise)
	if err != nil {
		return err
	}
	a.supervisor = client
	a.hadoop.Diagnose(statuses)
	a.reconciler.Adopt(statuses)
	a.output.observe(statuses)
	a.retention.observe(statuses)
	return a.staging.reset()
}

func (a *agent) loop(ctx context.Context) error {
	defer func() { _ = a.supervisor.Close() }() // it holds nothing of ours
	link, err := NewLink(ctx, a.conn, a.reconciler)
	if err != nil {
		return err
	}
	a.staging.onLoop, a.staging.start = link.change, a.startStaged
	go watchGPUs(ctx, a.gpus, link.SetFaulty)
	go a.config.Health.watch(ctx, a.config.Dir, link.SetUnhealthy)
	for {
		a.act(ctx, link.Step())
		statuses, open, err := link.Wait(a.supervisor.Updates())
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case open:
			a.hadoop.Diagnose(statuses)
			a.reconciler.Observe(statuses)
			a.output.observe(statuses)
			a.retention.observe(statuses)
			a.metrics.observe(statuses)
		default:
			slog.Warn("the supervisor has gone; starting another", "closed", a.supervisor.Close())
			if err := a.attach(); err != nil {
				return err
			}
		}
	}
}

func (a *agent) act(ctx context.Context, actions Actions) {
	a.staging.cancel(slices.Concat(actions.Kill, actions.Stop, actions.Evict, actions.Forget))
	var errs []error
	if len(actions.Kill) > 0 {
		slog.Info("killing containers that the cluster has given up on", "containers", actions.Kill)
		errs = append(errs, a.supervisor.Stop(actions.Kill, 0))
	}
	if len(actions.Stop) > 0 {
		errs = append(errs, a.supervisor.Stop(actions.Stop, stopGrace))
	}
	if len(actions.Evict) > 0 {
		errs = append(errs, a.supervisor.Stop(actions.Evict, actions.Grace))
	}
	if len(actions.Start) > 0 {
		errs = append(errs, a.start(ctx, actions.Start))
	}
	if len(actions.Forget) > 0 {
		errs = append(errs, a.supervisor.Forget(actions.Forget))
	}
	// If the supervisor has gone, its updates end and everything is compared afresh.
	if err := errors.Join(errs...); err != nil {
		slog.Warn("instructing the supervisor", "error", err)
	}
}
