package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/rpc"
	"github.com/weft/weft/internal/hadoop/yarn"
)

// These tests speak YARN's protocols from Go, to reach what real clients seldom do. Those are in the hadoop directory.

// yarnUser is a person with a Hadoop configuration.
type yarnUser struct {
	*cluster
	Web, RPC []string
	token    *pb.Token
	bearer   string
}

func (c *cluster) yarnUser(name string) *yarnUser {
	dir, u := c.t.TempDir(), &yarnUser{cluster: c}
	check(must(c.Issue(events.Identity{Role: events.RoleUser, Name: name})).Save(client.CredentialPath(dir)))
	command := exec.Command(filepath.Join(bin, "weft"), "hadoop", "config", dir, "-o", "json")
	command.Env = append(os.Environ(), "WEFT_HOME="+dir)
	check(json.Unmarshal(must(command.Output()), u))
	u.token = must(credentials.Parse(must(os.ReadFile(dir + "/private/token")))).Tokens[0].Token
	u.bearer = string(must(os.ReadFile(dir + "/private/bearer")))
	return u
}

func (u *yarnUser) rpc(controller int, token *pb.Token, protocol, method string, request, response proto.Message) error {
	conn, err := rpc.Dial(u.ctx, u.RPC[controller], token, true)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // its controller may be gone
	return conn.Call(u.ctx, protocol, method, request, response)
}

func (u *yarnUser) call(method string, request, response proto.Message) error {
	return u.rpc(0, u.token, yarn.ClientProtocol, method, request, response)
}

func (u *yarnUser) report(id *pb.ApplicationId) *pb.ApplicationReport {
	var response pb.ApplicationResponse
	check(u.call("getApplicationReport", &pb.AboutApplication{Id: id}, &response))
	return response.Report
}

func (u *yarnUser) submit(submission *pb.Submission) *pb.ApplicationId {
	var app pb.NewApplication
	check(u.call("getNewApplication", &pb.Empty{}, &app))
	submission.Id = app.Id
	for range 2 { // as a client does that has missed the answer
		check(u.call("submitApplication", &pb.SubmitRequest{Submission: submission}, &pb.Empty{}))
	}
	return app.Id
}

// yarnMaster is an unmanaged master.
type yarnMaster struct {
	*yarnUser
	app        *pb.ApplicationId
	token      *pb.Token
	controller int
	responseID int32
}

func (u *yarnUser) master(submission *pb.Submission, url string) *yarnMaster {
	submission.Unmanaged = new(true)
	m := &yarnMaster{yarnUser: u, app: u.submit(submission)}
	m.token = u.report(m.app).MasterToken
	m.register(url)
	return m
}

func (m *yarnMaster) call(method string, request, response proto.Message) error {
	return m.rpc(m.controller, m.token, yarn.MasterProtocol, method, request, response)
}

func (m *yarnMaster) register(url string) {
	m.responseID = 0
	check(m.call("registerApplicationMaster", &pb.RegisterRequest{TrackingUrl: &url}, &pb.RegisterResponse{}))
}

// try makes a call whose response is lost.
func (m *yarnMaster) try(request *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	response := new(pb.AllocateResponse)
	request.ResponseId = new(m.responseID)
	return response, m.call("allocate", request, response)
}

func (m *yarnMaster) allocate(asks ...*pb.Ask) *pb.AllocateResponse {
	response := must(m.try(&pb.AllocateRequest{Asks: asks}))
	m.responseID = response.GetResponseId()
	return response
}

func (m *yarnMaster) id() client.AppID { return yarn.AppOf(m.app).App }

func row(location string, count int32, relax bool) *pb.Ask {
	return &pb.Ask{
		Priority: &pb.Priority{Priority: new(int32(7))}, RequestId: new(int64(3)), Location: &location, Count: &count, RelaxLocality: &relax,
		Size: &pb.Resource{Memory: new(int64(100)), VirtualCores: new(int32(1))},
	}
}

func expectClass(t testing.TB, err error, want rpc.Class) {
	t.Helper()
	if thrown, ok := errors.AsType[*rpc.Error](err); !ok || thrown.Class != want {
		t.Fatalf("got %#v, not %s", err, want)
	}
}

func TestAYARNMasterIsNeverGrantedMoreThanItWants(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3, Resources: client.Amounts{"cpu": "64", "memory": "64Gi"}})
	m := c.yarnUser("ann").master(&pb.Submission{}, "")
	expect := func(response *pb.AllocateResponse, granted, inAll int) {
		t.Helper()
		if len(response.Granted) != granted || len(c.containers(m.id())) != inAll {
			t.Fatalf("the response has %d grants, and the cluster %d; want %d and %d", len(response.Granted), len(c.containers(m.id())), granted, inAll)
		}
		for _, grant := range response.Granted {
			if grant.Priority.GetPriority() != 7 || grant.GetRequestId() != 3 || grant.Size.GetMemory() != 100 {
				t.Fatalf("the grant is %v", grant)
			}
		}
	}
	// The grants ride the response, and come again if that is lost, through an election.
	expect(must(m.try(&pb.AllocateRequest{Asks: []*pb.Ask{row("*", 10, true)}})), 10, 10)
	m.controller = map[bool]int{true: 1}[must(c.Leader(c.ctx)) == "c1"]
	if m.controller != 0 {
		m.register("")
	}
	c.killLeader()
	first := m.allocate(row("*", 10, true))
	expect(first, 10, 10)

	// Another controller has it register, and repeats only what it has not heard.
	expect(must(m.try(&pb.AllocateRequest{Asks: []*pb.Ask{row("*", 2, true)}})), 2, 12)
	must(c.Agree(c.ctx))
	old := m.controller
	m.controller = 2
	_, err := m.try(&pb.AllocateRequest{Asks: []*pb.Ask{row("*", 2, true)}})
	expectClass(t, err, yarn.NotRegistered)
	oldID := m.responseID
	m.register("")
	expect(m.allocate(row("*", 2, true)), 2, 12)

	// A late call to the first changes nothing.
	late := *m
	late.controller, late.responseID = old, oldID
	_, err = late.try(&pb.AllocateRequest{Asks: []*pb.Ask{row("*", 30, true)}})
	expectClass(t, err, yarn.NotRegistered)

	// One that comes back to a controller is not served from what that remembers, whether or not it has heard more.
	for more := range int32(2) {
		m.controller = old
		m.register("")
		m.allocate()
		m.controller = 2
		m.register("")
		m.allocate(row("*", more, true))
		back := *m
		back.controller = old
		_, err = back.try(&pb.AllocateRequest{})
		expectClass(t, err, yarn.NotRegistered)
	}
	released := must(m.try(&pb.AllocateRequest{Releases: []*pb.ContainerId{first.Granted[0].Id}}))
	if expect(released, 0, 13); len(released.Completed) != 1 || released.Completed[0].GetExitStatus() != -100 {
		t.Errorf("the completions are %v", released.Completed)
	}
	m.responseID = 1000
	_, err = m.try(&pb.AllocateRequest{})
	expectClass(t, err, yarn.InvalidMasterRequest)
}

func TestYARNRowsWarningsAndEndings(t *testing.T) {
	config := &events.Config{Queues: events.Map[events.QueueConfig]{"default": {}, "owed": {Share: events.Share{Guarantee: client.Amounts{"cpu": "8"}}}}}
	c := start(t, dev.Options{Nodes: new(2), Racks: 2, Config: config})
	ann := c.yarnUser("ann")
	m := ann.master(&pb.Submission{Type: new("MAPREDUCE")}, "")
	nodesOf := func(response *pb.AllocateResponse) (nodes string) {
		for _, grant := range response.Granted {
			for _, container := range c.containers(m.id()) {
				if container.ID == yarn.ContainerOf(grant.Id) {
					nodes += container.Node
				}
			}
		}
		return nodes
	}
	for _, step := range []struct {
		want string
		rows []*pb.Ask
	}{
		{"n1n2", []*pb.Ask{row("n1", 1, true), row("n2", 1, true), row("/r1", 1, false), row("/r2", 1, false), row("*", 2, false)}},
		{"n1n2", []*pb.Ask{row("n1", 1, true), row("n2", 1, true), row("/r1", 1, false), row("/r2", 1, false), row("*", 2, false)}},
		{"n2", []*pb.Ask{row("N2", 1, true), row("/r2", 1, true), row("*", 1, true)}},
		{"", []*pb.Ask{row("N2", 0, true), row("elsewhere", 1, true), row("/r9", 1, false), row("*", 1, false)}},
		{"n1n1n2", []*pb.Ask{row("elsewhere", 3, true), row("/r9", 3, true), row("*", 3, true)}}, // unknown places are not waited for
	} {
		if got := nodesOf(m.allocate(step.rows...)); got != step.want {
			t.Fatalf("%v were granted %q, not %q", step.rows, got, step.want)
		}
	}

	must(c.Weft.Submit(c.ctx, client.Job{Queue: "owed", Stages: shellJob("true").Stages}))
	c.until("a warning of preemption", func() bool { return len(m.allocate().GetPreemption().GetStrict().GetVictims()) == 1 })

	bob := c.yarnUser("bob")
	expectClass(t, bob.call("forceKillApplication", &pb.AboutApplication{Id: m.app}, &pb.KillResponse{}), rpc.AccessControl)
	expectClass(t, bob.rpc(0, m.token, yarn.ClientProtocol, "getApplications", &pb.Empty{}, &pb.Empty{}), rpc.AccessControl)
	if bob.report(m.app).MasterToken != nil {
		t.Error("another user was given the master's token")
	}
	bob.token.Password[0]++
	expectClass(t, bob.call("getApplications", &pb.Empty{}, &pb.Empty{}), rpc.InvalidToken)

	// To MapReduce's client, FINISHED would mean success.
	spark := ann.master(&pb.Submission{Type: new("SPARK")}, "")
	for master, want := range map[*yarnMaster]pb.ApplicationState{m: pb.ApplicationState_KILLED, spark: pb.ApplicationState_FINISHED} {
		check(master.call("finishApplicationMaster", &pb.FinishRequest{Status: pb.FinalStatus_APP_KILLED.Enum()}, &pb.FinishResponse{}))
		master.allocate()
		if report := ann.report(master.app); report.GetState() != want || report.GetStatus() != pb.FinalStatus_APP_KILLED {
			t.Errorf("the report is %v", report)
		}
	}
	killed := ann.master(&pb.Submission{}, "")
	check(ann.call("forceKillApplication", &pb.AboutApplication{Id: killed.app}, &pb.KillResponse{}))
	_, err := killed.try(&pb.AllocateRequest{})
	expectClass(t, err, yarn.AttemptNotFound)
	check(c.Weft.Revoke(c.ctx, events.RoleUser, "ann"))
	expectClass(t, ann.call("getApplications", &pb.Empty{}, &pb.Empty{}), rpc.AccessControl)
}
