package nodemanager

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/launcher"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/rpc"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/internal/supervisor"
)

const loopback = "127.0.0.1"

var (
	secret       = []byte("the node's secret")
	ours, theirs = yarn.Attempt{Cluster: 1700, App: 7, Number: 1}, yarn.Attempt{Cluster: 1700, App: 8, Number: 1}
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

// node is a Manager, and its leader.
type node struct {
	*Manager
	t    *testing.T
	stop func()

	mu      sync.Mutex
	refusal error // of every call
	relays  []events.Relay
	hosted  events.Hosted
}

func (n *node) Call(_ context.Context, body events.Body, _ time.Duration, result any) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch body := body.(type) {
	case *events.GetPassword:
		*result.(*events.Password) = events.Password{Secret: secret, Created: ours.Cluster}
	case *events.ListHosted:
		*result.(*events.Hosted) = n.hosted
	case *events.Relay:
		n.relays = append(n.relays, *body)
	}
	return n.refusal
}

func (n *node) answer(hosted events.Hosted, refusal error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosted, n.refusal = hosted, refusal
}

func newNode(t *testing.T) *node {
	n := &node{t: t}
	n.open(Config{Dir: t.TempDir(), Containers: t.TempDir(), Host: loopback, Launcher: []string{"launch"}, Leader: n})
	t.Cleanup(func() { n.stop() })
	return n
}

func (n *node) open(config Config) {
	n.Manager = must(Open(config))
	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = n.Run(ctx) })
	n.stop = func() {
		cancel()
		running.Wait()
		n.Close()
	}
}

func (n *node) restart() {
	n.stop()
	n.open(n.config)
}

func (n *node) dial(caller yarn.Attempt, key []byte) (*rpc.Client, error) {
	token := yarn.Token(yarn.NodeTokenKind, "", key, &pb.NodeIdentifier{Attempt: caller.ID()})
	return rpc.Dial(n.t.Context(), fmt.Sprint(loopback, ":", n.Port()), token, false)
}

func (n *node) rpc(caller yarn.Attempt, method string, request, response proto.Message) error {
	client := must(n.dial(caller, secret))
	defer func() { check(client.Close()) }()
	return client.Call(n.t.Context(), yarn.NodeProtocol, method, request, response)
}

func (n *node) startAs(caller yarn.Attempt, id *pb.ContainerId, launch *pb.LaunchContext) (*pb.StartResponse, error) {
	token, response := yarn.Token(yarn.ContainerTokenKind, "", nil, &pb.ContainerIdentifier{Container: id}), new(pb.StartResponse)
	return response, n.rpc(caller, "startContainers", &pb.StartRequest{Starts: []*pb.Start{{Context: launch, Token: token}}}, response)
}

func (n *node) startOurs(id events.ContainerID, launch *pb.LaunchContext) *pb.StartResponse {
	return must(n.startAs(ours, ours.ContainerID(id), launch))
}

func command(text string) *pb.LaunchContext { return &pb.LaunchContext{Command: []string{text}} }

func assigned() *events.Launch {
	return &events.Launch{App: ours.App, User: "ann", Guest: &events.GuestLaunch{Attempt: ours.Number, Created: ours.Cluster, Submitted: 1800}}
}

func (n *node) prepare(id uint64, launch *events.Launch) supervisor.Launch {
	process := supervisor.Launch{ID: id}
	n.Prepare(&process, launch)
	return process
}

func specOf(process supervisor.Launch) (spec launcher.Spec, launch *pb.LaunchContext) {
	launch = new(pb.LaunchContext)
	check(json.Unmarshal(process.Files[specFile], &spec))
	check(proto.Unmarshal(spec.Context, launch))
	return spec, launch
}
