package agent

import (
	"context"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
)

// Simulate is a node with no machine behind it, for measuring controllers. It
// speaks the real protocol on a connection of its own, until ctx ends. Its
// containers start at once and run until they are stopped.
func Simulate(ctx context.Context, credential *transport.Credential, rack string, offer resources.Amounts) error {
	keyring, err := transport.Hold(credential)
	if err != nil {
		return err
	}
	conn, err := transport.Dial(keyring)
	if err != nil {
		return err
	}
	defer conn.Close()
	reconciler := NewReconciler(events.Register{Instance: transport.RandomID(), Rack: rack, Resources: offer})
	link, err := NewLink(ctx, conn, reconciler)
	for err == nil && ctx.Err() == nil {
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
