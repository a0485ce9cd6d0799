package nodemanager

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/rpc"
	"github.com/weft/weft/internal/hadoop/yarn"
)

var noLeader = events.Refuse(events.Unavailable, "there is no leader")

func expectClass(t *testing.T, err error, want rpc.Class) {
	t.Helper()
	if got, ok := errors.AsType[*rpc.Error](err); !ok || got.Class != want {
		t.Errorf("got %#v, want a %s", err, want)
	}
}

func expectFailure(t *testing.T, failed []*pb.ContainerFailure, reason string) {
	t.Helper()
	if len(failed) != 1 || !strings.Contains(failed[0].GetException().GetMessage(), reason) {
		t.Errorf("got the failures %v, want one that says %q", failed, reason)
	}
}

func TestOnlyThisNodesTokensAreAccepted(t *testing.T) {
	n := newNode(t)
	n.answer(events.Hosted{}, noLeader)
	_, err := n.dial(ours, secret)
	expectClass(t, err, yarn.NodeNotReady)
	n.answer(events.Hosted{}, nil)
	_, err = n.dial(ours, []byte("another node's secret"))
	expectClass(t, err, rpc.InvalidToken)
}

func TestTheFirstContextJoinsItsContainer(t *testing.T) {
	n := newNode(t)
	for _, text := range []string{"first", "second"} {
		response := n.startOurs(5, command(text))
		if len(response.Succeeded) != 1 || int(binary.BigEndian.Uint32(response.Services[0].Value)) != n.Port()+1 {
			t.Fatalf("got %v", response)
		}
	}
	if want := (events.Relay{App: 7, Attempt: 1, Container: 5}); n.relays[0] != want {
		t.Errorf("relayed %+v", n.relays)
	}
	spec, launch := specOf(n.prepare(5, assigned()))
	if spec.Container != "container_1700_0007_01_000005" || launch.Command[0] != "first" || n.contexts.bytes != 0 {
		t.Errorf("prepared %s with %v, and still holds %d bytes", spec.Container, launch, n.contexts.bytes)
	}
}

func TestNoMasterCommandsAnothersContainer(t *testing.T) {
	n := newNode(t)
	expectFailure(t, must(n.startAs(theirs, ours.ContainerID(5), command("theirs"))).Failed, "does not belong to")
	n.answer(events.Hosted{}, noLeader) // so that the context stays
	_, err := n.startAs(theirs, theirs.ContainerID(5), command("theirs"))
	expectClass(t, err, yarn.NodeNotReady)
	if process := n.prepare(5, assigned()); process.Fault == "" {
		t.Errorf("prepared %+v", process)
	}
}

func TestAContextIsHeldOnlyWhileItsContainerMayCome(t *testing.T) {
	n := newNode(t)
	n.startOurs(1, command("expires"))
	check(n.sweep(t.Context(), time.Now().Add(2*contextLife)))
	n.answer(events.Hosted{}, events.Refuse(events.Stale, "it has ended"))
	expectFailure(t, n.startOurs(2, command("refused")).Failed, "it has ended")
	n.answer(events.Hosted{}, noLeader)
	_, _ = n.startAs(ours, ours.ContainerID(3), command("in doubt"))
	for id, held := range map[uint64]bool{1: false, 2: false, 3: true} {
		if process := n.prepare(id, assigned()); (process.Fault == "") != held {
			t.Errorf("container %d has the fault %q", id, process.Fault)
		}
	}
}

func TestBadStarts(t *testing.T) {
	n := newNode(t)
	service := func(name string) *pb.LaunchContext {
		return &pb.LaunchContext{ServiceData: []*pb.NamedBytes{{Key: &name, Value: []byte{9}}}}
	}
	expectFailure(t, n.startOurs(1, service("spark_shuffle")).Failed, `"spark_shuffle" does not exist`)
	expectFailure(t, n.startOurs(1, service(shuffleService)).Failed, "is not a token")
	expectFailure(t, n.startOurs(1, command(strings.Repeat("x", maxContextBytes))).Failed, "above the limit")
	n.contexts.bytes = maxHeldBytes
	expectFailure(t, n.startOurs(1, command("x")).Failed, "holds its limit")
	expectClass(t, n.rpc(ours, "startContainers", &pb.StartRequest{Starts: []*pb.Start{{}}}, &pb.StartResponse{}), rpc.InvalidToken)
	tooMany := &pb.ContainerIds{Ids: slices.Repeat([]*pb.ContainerId{ours.ContainerID(1)}, maxBatch+1)}
	expectClass(t, n.rpc(ours, "stopContainers", tooMany, &pb.StopResponse{}), yarn.Exception)
	if len(n.relays) > 0 {
		t.Errorf("relayed %+v", n.relays)
	}
}

func TestStop(t *testing.T) {
	n := newNode(t)
	var response pb.StopResponse
	check(n.rpc(ours, "stopContainers", &pb.ContainerIds{Ids: []*pb.ContainerId{ours.ContainerID(5), theirs.ContainerID(6)}}, &response))
	expectFailure(t, response.Failed, "does not belong to")
	if len(response.Succeeded) != 1 || !slices.Equal(n.relays, []events.Relay{{App: 7, Attempt: 1, Container: 5, Stop: true}}) {
		t.Errorf("got %v, and relayed %+v", &response, n.relays)
	}
}

func TestStatuses(t *testing.T) {
	n := newNode(t)
	n.answer(events.Hosted{Containers: []events.ContainerInfo{
		{ID: 1, App: ours.App, State: events.Running},
		{ID: 2, App: ours.App, State: events.Ended, Cause: events.CauseExited, ExitCode: new(3)},
		{ID: 3, App: ours.App, State: events.Ended, Cause: events.CauseStopped},
		{ID: 4, App: theirs.App, State: events.Running},
	}}, nil)
	var response pb.StatusResponse
	ids := []*pb.ContainerId{ours.ContainerID(1), ours.ContainerID(4), ours.ContainerID(2), ours.ContainerID(3)}
	check(n.rpc(ours, "getContainerStatuses", &pb.ContainerIds{Ids: ids}, &response))
	expectFailure(t, response.Failed, "is not on this node")
	var exits []int32
	for _, status := range response.Statuses {
		exits = append(exits, status.GetExitStatus())
	}
	if !slices.Equal(exits, []int32{yarn.NoExitStatus, 3, -105}) {
		t.Errorf("got %v", &response)
	}
}
