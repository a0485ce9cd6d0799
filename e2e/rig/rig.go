// Package rig drives a cluster of real controller and nodeagent processes, for
// the end-to-end tests, the benchmarks and the demo.
package rig

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

// Rig is a running cluster, and an admin's connection to it.
type Rig struct {
	*dev.Cluster
	Weft *client.Client
}

// Start starts a cluster in home from the programs in bin.
func Start(ctx context.Context, bin, home string, options dev.Options) (*Rig, error) {
	cluster := &dev.Cluster{Home: home, Controller: []string{filepath.Join(bin, "controller")}, Agent: []string{filepath.Join(bin, "nodeagent")}}
	if err := cluster.Up(ctx, options); err != nil {
		return nil, err
	}
	weft, err := client.ConnectFile(client.CredentialPath(home))
	if err != nil {
		return nil, errors.Join(err, cluster.Down())
	}
	return &Rig{cluster, weft}, nil
}

// Stop ends every process of the cluster.
func (r *Rig) Stop() error {
	r.Weft.Close()
	return r.Down()
}

// Until repeats a check until it passes, and gives its last complaint if ctx ends first.
func Until(ctx context.Context, check func() error) error {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(pause):
		}
	}
}

// Leader waits for a leader, and for every running controller to be on the bus.
func (r *Rig) Leader(ctx context.Context) (string, error) {
	status, err := r.awaitStatus(ctx, func(_, _ events.ControllerInfo) bool { return true })
	return status.Leader, err
}

// Agree waits until every running controller has the leader's state.
func (r *Rig) Agree(ctx context.Context) (client.Status, error) {
	return r.awaitStatus(ctx, func(leader, other events.ControllerInfo) bool {
		return other.AppliedIndex == leader.AppliedIndex && other.StateHash == leader.StateHash
	})
}

func (r *Rig) awaitStatus(ctx context.Context, good func(leader, other events.ControllerInfo) bool) (status client.Status, err error) {
	err = Until(ctx, func() (err error) {
		if status, err = r.Weft.Status(ctx); err != nil {
			return err
		}
		var leader events.ControllerInfo
		for _, c := range status.Controllers {
			if c.Name == status.Leader {
				leader = c
			}
		}
		for _, c := range status.Controllers {
			if status.Leader == "" || r.PID(c.Name) != 0 && (c.StateHash == "" || !good(leader, c)) {
				return fmt.Errorf("the controllers are %+v", status.Controllers)
			}
		}
		return nil
	})
	return status, err
}

// TimeFailover kills the leader, and measures the time until a master gets its next grant.
func (r *Rig) TimeFailover(ctx context.Context) (killed string, took time.Duration, err error) {
	master, err := r.Weft.StartMaster(ctx, client.Job{Name: "failover-probe"})
	if err != nil {
		return "", 0, err
	}
	if killed, err = r.Leader(ctx); err != nil {
		return "", 0, err
	}
	began := time.Now()
	if err = r.Kill(killed); err == nil {
		err = master.Ask(ctx, 0, client.Request{Count: 1, Resources: client.Amounts{"cpu": "1m", "memory": "1Mi"}})
	}
	if err == nil {
		_, err = master.Next(ctx)
	}
	return killed, time.Since(began), errors.Join(err, master.Finish(ctx, err))
}

// Running waits until an application has the given number of running containers.
func (r *Rig) Running(ctx context.Context, app client.AppID, count int) (running []client.ContainerInfo, err error) {
	err = Until(ctx, func() (err error) {
		live, err := r.Weft.Containers(ctx, client.ContainerFilter{App: app})
		running = slices.DeleteFunc(live, func(c client.ContainerInfo) bool { return c.State != events.Running })
		if err == nil && len(running) != count {
			err = fmt.Errorf("application %d has %d running containers, not %d", app, len(running), count)
		}
		return err
	})
	return running, err
}

// Burst has every master ask at once for containers of one core and 1 GiB, and
// returns when each has received them all.
func Burst(ctx context.Context, masters []*client.Master, each int) error {
	var asking errgroup.Group
	for _, master := range masters {
		asking.Go(func() error {
			err := master.Ask(ctx, 0, client.Request{Count: each, Resources: client.Amounts{"cpu": "1", "memory": "1Gi"}})
			for received := 0; err == nil && received < each; {
				var news client.News
				news, err = master.Next(ctx)
				received += len(news.Grants)
			}
			return err
		})
	}
	return asking.Wait()
}
