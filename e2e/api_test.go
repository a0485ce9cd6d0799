package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/transport"
)

func (u *yarnUser) api(path string) string { return u.Web[0] + "/api/v1" + path }

func TestTheAPIGivesEachPersonTheirOwnRights(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3, Nodes: new(2)})
	ann, bob := c.yarnUser("ann"), c.yarnUser("bob")
	for range 2 {
		ann.expectWeb("POST", ann.api("/apps"), `{"name": "Nightly", "key": "k", "count": 3, "command": "echo private; sleep 1000"}`, 200, `"id":1`)
	}
	ann.expectWeb("POST", ann.api("/apps"), `{"command": "true", "files": ["/etc/passwd"]}`, 400, "submitter's machine")
	ann.expectWeb("POST", ann.api("/apps"), `{"comand": "true"}`, 400, "comand")
	bob.expectWeb("POST", bob.api("/apps"), `{"command": "true", "count": 9, "gang": true, "cpu": 0.7}`, 200, `"id":2`)
	must(c.Running(c.ctx, 1, 3))
	before := time.Now().Format(time.RFC3339Nano)
	time.Sleep(2 * time.Millisecond) // the history counts in milliseconds

	var described struct{ Paths map[string]any }
	check(json.Unmarshal([]byte(ann.expectWeb("GET", ann.api("/openapi.json"), "", 200, `"format":"date-time"`)), &described))
	pages := map[string]string{
		"/status": `"name":"bob"`, "/overview": `"waiting":9`, "/series": `"capacity":{"cpu":`, "/queues": `"name":"default"`, "/labels": `"items":[]`,
		"/nodes?limit=1": `"next":1`, "/nodes?limit=1&after=1": `"name":"n2"`, "/apps?limit=1": `"next":2`, "/apps?search=NIGHT&state=running": `"id":1`,
		"/apps/1": `"user":"ann"`, "/apps/2/why": `"rule":`, "/apps/1/containers?after=2": `[{"id":3,`, "/containers?node=n1&limit=2": `"next":2`,
		"/events?user=ann&kind=submit": "Nightly",
	}
	for page, text := range pages {
		bob.expectWeb("GET", bob.api(page), "", 200, text)
		bob.expectWeb("GET", bob.api(page), "", 200, text, "Origin", bob.Web[1])
		bob.expectWeb("GET", bob.api(page), "", 401, "weft token", "Authorization", "")
		bob.expectWeb("GET", bob.api(page), "", 403, "may not call", "Origin", "http://elsewhere.invalid")
		if path, _, _ := strings.Cut(strings.NewReplacer("/1", "/{id}", "/2", "/{id}").Replace(page), "?"); described.Paths[path] == nil {
			t.Errorf("the description lacks %s", path)
		}
	}
	bob.expectWeb("GET", bob.api("/apps?state=asleep"), "", 422, "state")
	bob.expectWeb("GET", bob.api("/containers/1/output"), "", 403, "belongs to ann")
	bob.expectWeb("POST", bob.api("/apps/1/kill"), "", 403, "belongs to ann")
	ann.expectWeb("GET", ann.api("/containers/1/output?wait=true&stdout=0"), "", 200, `"stdout_next":8`)
	ann.expectWeb("POST", ann.api("/apps/1/kill"), "", 200, `"id":1`)
	ann.expectWeb("GET", ann.api("/apps/1"), "", 200, `"state":"killed"`)
	for _, page := range []string{"/apps/1?at=", "/apps?user=ann&at="} {
		ann.expectWeb("GET", ann.api(page+strings.ReplaceAll(before, "+", "%2B")), "", 200, `"state":"running"`)
	}

	// The command line's own credential will do, on the port that takes it.
	credential := must(c.Issue(events.Identity{Role: events.RoleUser, Name: "bob"}))
	withCertificate := http.Client{Transport: &http.Transport{TLSClientConfig: tlsOf(credential), DisableKeepAlives: true}}
	status := func() int {
		response, err := withCertificate.Get("https://" + transport.WebPort.At(credential.Controllers[0]) + "/api/v1/apps")
		check(err)
		check(response.Body.Close())
		return response.StatusCode
	}
	if got := status(); got != http.StatusOK {
		t.Errorf("a certificate gave %d", got)
	}
	check(c.Weft.Revoke(c.ctx, events.RoleUser, "bob"))
	bob.expectWeb("GET", bob.api("/apps"), "", 401, "revoked")
	if got := status(); got != http.StatusUnauthorized {
		t.Errorf("a revoked certificate gave %d", got)
	}
}

func TestTheEventStreamResumesOnAnotherController(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3, Nodes: new(0)})
	ann := c.yarnUser("ann")
	var apps []events.AppID
	var cursor string
	read := func(controller, count int) {
		request := must(http.NewRequestWithContext(c.ctx, "GET", ann.Web[controller]+"/api/v1/events/stream?kind=submit&latest=10", nil))
		request.SetBasicAuth("", ann.bearer)
		request.Header.Set("Last-Event-ID", cursor)
		response, err := http.DefaultClient.Do(request)
		check(err)
		defer func() { check(response.Body.Close()) }()
		c.submit(1, "")
		for lines := bufio.NewScanner(response.Body); len(apps) < count && lines.Scan(); {
			if id, found := strings.CutPrefix(lines.Text(), "id: "); found {
				cursor = id
			} else if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				var happening struct{ App events.AppID }
				check(json.Unmarshal([]byte(data), &happening))
				apps = append(apps, happening.App)
			}
		}
	}
	c.submit(1, "")
	leader := int(must(c.Leader(c.ctx))[1] - '1')
	read(leader, 2)
	check(c.Kill(fmt.Sprint("c", leader+1)))
	c.submit(1, "")
	if read((leader+1)%3, 4); !slices.Equal(apps, []events.AppID{1, 2, 3, 4}) {
		t.Errorf("the streams told of %v", apps)
	}
}
