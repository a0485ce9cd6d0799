package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
)

// Fleet is nodes with no machines behind them, for measuring controllers. Each
// speaks the real protocol on a connection of its own. Its containers start at
// once and run until they are stopped.
type Fleet struct {
	Count int
	Offer resources.Amounts
	Issue func(events.Identity) (*transport.Credential, error)
}

const (
	joiningAtOnce = 100 // more handshakes would only time each other out
	nodesPerRack  = 40
)

// Run calls up once every node has registered, and returns when ctx ends.
func (f Fleet) Run(ctx context.Context, up func()) error {
	nodes, ctx := errgroup.WithContext(ctx)
	joining := semaphore.NewWeighted(joiningAtOnce)
	for i := 0; i < f.Count && joining.Acquire(ctx, 1) == nil; i++ {
		nodes.Go(func() error {
			credential, err := f.Issue(events.Identity{Role: events.RoleNode, Name: fmt.Sprint("sim", i)})
			if err != nil {
				return err
			}
			// A fleet that is started again is the same nodes, after a restart.
			registration := events.Register{Instance: 1, Boot: uint64(time.Now().UnixNano()), Rack: fmt.Sprint("/r", i/nodesPerRack), Resources: f.Offer}
			return simulate(ctx, credential, registration, sync.OnceFunc(func() { joining.Release(1) }))
		})
	}
	if joining.Acquire(ctx, joiningAtOnce) == nil {
		up()
	}
	return nodes.Wait()
}

func simulate(ctx context.Context, credential *transport.Credential, registration events.Register, registered func()) error {
	keyring, err := transport.Hold(credential)
	if err != nil {
		return err
	}
	conn, err := transport.Dial(keyring)
	if err != nil {
		return err
	}
	defer conn.Close()
	reconciler := NewReconciler(registration)
	link, err := NewLink(ctx, conn, reconciler)
	for err == nil && ctx.Err() == nil {
		if reconciler.registered {
			registered()
		}
		actions := link.Step()
		var statuses []supervisor.Status
		for _, launch := range actions.Start {
			for _, task := range launch.Tasks {
				statuses = append(statuses, supervisor.Status{ID: uint64(task.Container)})
			}
		}
		for _, id := range slices.Concat(actions.Stop, actions.Evict, actions.Kill) {
			statuses = append(statuses, supervisor.Status{ID: id, Outcome: supervisor.Exited})
		}
		if reconciler.Observe(statuses); len(statuses) == 0 {
			_, _, err = link.Wait(nil)
		}
	}
	return err
}
