//go:build hadoop

package hadoop

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/dev"
)

// node is a machine, for Weft or for YARN.
type node struct {
	address, rack, label string
	memory, cores        int
}

// licences is how many of a custom type each node has.
const licences = 2

// twoNodes are small, so that no job here fits on one.
var twoNodes = []node{{"127.0.0.2", "/r1", "", 4096, 2}, {"127.0.0.3", "/r2", "", 4096, 2}}

// cluster is three controllers and some nodes, which belong to a test.
type cluster struct {
	*rig.Rig
	t   *testing.T
	ctx context.Context

	// These are set by configure.
	conf string
	User string
	Web  []string
}

// ports is held while a controller is not listening on the ports that are its own.
var ports sync.Mutex

func start(t *testing.T, clusterFile string, nodes []node) *cluster {
	ports.Lock()
	defer ports.Unlock()
	c := &cluster{t: t, ctx: patience(t)}
	c.Rig = must(rig.Start(c.ctx, bin, t.TempDir(), dev.Options{Controllers: 3, Nodes: new(0)}))
	t.Cleanup(func() { check(c.Stop()) })
	c.weft("config", "apply", must(filepath.Abs(clusterFile))).succeeds()
	for i, n := range nodes {
		c.addNode(fmt.Sprint("n", i+1), n)
	}
	t.Cleanup(c.explainFailure)
	return c
}

// addNode starts an agent at an address of its own, which a dev cluster's agents lack.
func (c *cluster) addNode(name string, n node) {
	dir := c.Dir(name)
	check(os.MkdirAll(dir, 0o755))
	check(must(c.Issue(events.Identity{Role: events.RoleNode, Name: name})).Save(dir + "/credential.json"))
	c.t.Cleanup(func() { check(agent.StopContainers(dir)) })
	p := spawn(c.t, nil, bin+"/nodeagent", "--dir", dir, "--address", n.address, "--rack", n.rack, "--isolation", "none", "--run-as", "agent",
		"--resources", fmt.Sprintf("cpu=%d,memory=%dMi,licence=%d", n.cores, n.memory, licences))
	p.await(name+" registered", func() bool {
		return slices.ContainsFunc(must(c.Weft.Nodes(c.ctx)), func(info client.NodeInfo) bool { return info.Name == name })
	})
	if n.label != "" {
		check(c.Weft.SetLabels(c.ctx, map[string]string{name: n.label}))
	}
}

func (c *cluster) explainFailure() {
	if !c.t.Failed() {
		return
	}
	ctx := context.WithoutCancel(c.ctx)
	for _, app := range must(c.Weft.Apps(ctx, true)) {
		if app.State != events.AppSucceeded {
			c.t.Logf("application %d is %s: %s", app.ID, app.State, app.Message)
		}
	}
	for _, container := range must(c.Weft.Containers(ctx, client.ContainerFilter{All: true})) {
		var text strings.Builder
		if c.Weft.Output(ctx, container.ID, false, &text, &text) == nil && text.Len() > 0 {
			c.t.Logf("the end of container %d's output:\n%s", container.ID, tail(text.String()))
		}
	}
}

// restart kills a controller, and starts it again once the others have a leader and meanwhile has returned.
func (c *cluster) restart(controller string, meanwhile func()) {
	ports.Lock()
	defer ports.Unlock()
	check(c.Kill(controller))
	must(c.Leader(c.ctx))
	meanwhile()
	check(c.Start(controller, nil))
	must(c.Leader(c.ctx))
}

func (c *cluster) weft(args ...string) *process {
	return spawn(c.t, []string{"WEFT_HOME=" + c.Home}, append([]string{bin + "/weft"}, args...)...)
}

// configure makes a directory a client's configuration, and keeps what is in it.
func (c *cluster) configure(conf string, flags ...string) {
	c.conf = conf
	check(json.Unmarshal([]byte(c.weft(append([]string{"hadoop", "config", conf, "-o", "json"}, flags...)...).succeeds()), c))
}

func (c *cluster) bearer() string { return strings.TrimSpace(read(c.conf + "/private/bearer")) }

// get fetches a page, with no credential if bearer is empty.
func (c *cluster) get(url, bearer string) (status int, body string) {
	request := must(http.NewRequestWithContext(c.ctx, http.MethodGet, url, nil))
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer func() { check(response.Body.Close()) }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (c *cluster) getJSON(url string, into any) {
	c.t.Helper()
	if status, body := c.get(url, c.bearer()); status != http.StatusOK || json.Unmarshal([]byte(body), into) != nil {
		c.t.Fatalf("GET %s: status %d: %s", url, status, tail(body))
	}
}

// report is an application as the REST API tells it.
type report struct{ ID, TrackingURL string }

func (c *cluster) lastReport() report {
	var list struct{ Apps struct{ App []report } }
	c.getJSON(c.Web[0]+"/ws/v1/cluster/apps", &list)
	return slices.MaxFunc(list.Apps.App, func(a, b report) int { return strings.Compare(a.ID, b.ID) })
}

func (r report) number() client.AppID {
	return client.AppID(must(strconv.Atoi(r.ID[strings.LastIndexByte(r.ID, '_')+1:])))
}

func (c *cluster) expectEnd(want events.AppState) client.AppInfo {
	c.t.Helper()
	info := must(c.Weft.Wait(c.ctx, client.Last))
	if info.State != want {
		c.t.Fatalf("application %d is %s, not %s: %s", info.ID, info.State, want, info.Message)
	}
	return info
}

func (c *cluster) containers(app client.AppID) []client.ContainerInfo {
	return must(c.Weft.Containers(c.ctx, client.ContainerFilter{App: app, All: true}))
}

func (c *cluster) output(id client.ContainerID) string {
	var text strings.Builder
	check(c.Weft.Output(c.ctx, id, false, &text, &text))
	return text.String()
}
