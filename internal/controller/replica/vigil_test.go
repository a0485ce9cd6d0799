package replica

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/weft/weft/events"
)

// groupInMemory is three real Rafts, on the test's virtual clock.
func groupInMemory(t *testing.T) (group []*Replica) {
	var servers raft.Configuration
	var wires []*raft.InmemTransport
	for i := range 3 {
		self := Member{Identity: events.Identity{Role: events.RoleController, Name: fmt.Sprint("c", i)}}
		_, wire := raft.NewInmemTransport(self.server().Address)
		for _, other := range wires {
			wire.Connect(other.LocalAddr(), other)
			other.Connect(wire.LocalAddr(), wire)
		}
		servers.Servers, wires = append(servers.Servers, self.server()), append(wires, wire)
		group = append(group, &Replica{machine: newMachine(), config: Config{Self: self}, closed: make(chan struct{})})
	}
	for i, r := range group {
		settings, logs := raftSettings(r.config.Self), raft.NewInmemStore()
		settings.Logger = hclog.NewNullLogger()
		var err error
		if r.raft, err = raft.NewRaft(settings, r.machine, logs, logs, raft.NewInmemSnapshotStore(), wires[i]); err == nil {
			err = r.raft.BootstrapCluster(servers).Error()
		}
		if err != nil {
			t.Fatal(err)
		}
		go r.keepVigil()
		t.Cleanup(func() {
			close(r.closed)
			r.raft.Shutdown()
			time.Sleep(time.Minute) // for its calls to time out
		})
	}
	return group
}

func TestFollowersKeepALiveLeaderAndSoonGiveUpOnADeadOne(t *testing.T) {
	for range 10 { // Raft's own timer is sometimes as quick
		synctest.Test(t, func(t *testing.T) {
			group := groupInMemory(t)
			leads := func(r *Replica) bool { return r.raft.State() == raft.Leader }
			for !slices.ContainsFunc(group, leads) {
				time.Sleep(time.Second)
			}
			leader := group[slices.IndexFunc(group, leads)]
			term := leader.Term()
			if time.Sleep(3 * time.Second); leader.Term() != term {
				t.Error("there was an election with no fault")
			}
			leader.raft.Shutdown()
			time.Sleep(electionTimeout + turnLength + 3*vigilTick)
			for _, r := range group {
				if _, id := r.raft.LeaderWithID(); id == leader.config.Self.server().ID {
					t.Errorf("%s still follows the dead leader", r.config.Self.Name)
				}
			}
		})
	}
}
