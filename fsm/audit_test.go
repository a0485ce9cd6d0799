package fsm_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// audited returns a cluster whose totals are recounted after every entry, and
// whose follower must reach the same state although it restarts before each.
func audited(t *testing.T) *sim.Cluster {
	cluster, follower := sim.New(state.New()), state.New()
	cluster.OnCommit = func(entry []byte, view *state.State) {
		var snapshot bytes.Buffer
		check(follower.WriteSnapshot(&snapshot))
		follower = must(fsm.ApplyEntry(must(state.ReadSnapshot(&snapshot)), must(events.DecodeEntry(entry))))
		if err := errors.Join(view.Check(), follower.Check()); err != nil || follower.Hash() != view.Hash() {
			t.Fatalf("after entry %d the leader has state %s and its follower %s: %v", view.Index, view.Hash(), follower.Hash(), err)
		}
	}
	return cluster
}

// windUp ends all work, after which nothing may be in use.
func windUp(t *testing.T, cluster *sim.Cluster, accepted map[events.AppID]bool) {
	if kept := cluster.View().Apps.Len(); kept != len(accepted) {
		t.Errorf("%d applications were accepted, and there are %d", len(accepted), kept)
	}
	for app := range accepted {
		check(cluster.Call(events.Identity{Role: events.RoleAdmin, Name: "root"}, &events.Kill{App: app}, nil))
	}
	view := cluster.View()
	for id, node := range view.Nodes(0) {
		for container := range view.Walk(view.Load(id).Live, state.ByNode) {
			report := &events.Report{Instance: node.Agent.Instance, Exits: []events.Exit{{Container: container, Cause: events.CauseExited}}}
			check(cluster.Call(view.NodeIdentity(node.Name), report, nil))
		}
	}
	if view = cluster.View(); view.LiveContainers()+view.Reservations.Len() > 0 || view.UsedBy("", "") != (resources.Vector{}) {
		t.Errorf("with all work ended there are %d containers and %d reservations", view.LiveContainers(), view.Reservations.Len())
	}
}
