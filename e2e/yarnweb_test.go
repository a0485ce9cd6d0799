package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
)

func (u *yarnUser) expectWeb(method, url, body string, status int, text string, headers ...string) string {
	u.t.Helper()
	if strings.HasPrefix(url, "/") {
		url = u.Web[0] + "/ws/v1/cluster" + url
	}
	request := must(http.NewRequestWithContext(u.ctx, method, url, strings.NewReader(body)))
	request.SetBasicAuth("", u.bearer)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer func() { check(response.Body.Close()) }()
	answer := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != status || !strings.Contains(answer, text) {
		u.t.Fatalf("%s %s gave %d %s, not %d %s", method, url, response.StatusCode, answer, status, text)
	}
	return answer
}

func TestYARNsRESTAPI(t *testing.T) {
	c := start(t, dev.Options{})
	check(c.Weft.AddLabels(c.ctx, false, "ssd"))
	ann, bob := c.yarnUser("ann"), c.yarnUser("bob")
	submit := func(command string, memory, status int, text string) (string, events.AppID) {
		var app struct {
			ID string `json:"application-id"`
		}
		check(json.Unmarshal([]byte(ann.expectWeb("POST", "/apps/new-application", "", 200, `"vCores":4`)), &app))
		body := fmt.Sprintf(`{"application-id": %q, "application-tags": {"tag": "Nightly"}, "max-app-attempts": "2", "resource": {"memory": %d, "vCores": "1"},
			"am-container-spec": {"commands": {"command": %q}, "environment": {"entry": {"key": "WORD", "value": "sesame"}}}}`, app.ID, memory, command)
		bob.expectWeb("POST", "/apps", body, 400, "has not been given to bob")
		ann.expectWeb("POST", "/apps", body, status, text)
		return "/apps/" + app.ID, must(yarn.ParseApp(app.ID)).App
	}
	submit("true", 1<<20, 400, "InvalidResourceRequestException")

	// A master that exits without a word has failed, whatever its exit code.
	path, id := submit("echo $WORD", 64, 202, "")
	c.expectEnd(id, events.AppFailed)
	ann.expectWeb("GET", path, "", 200, "never said that it had finished")
	ann.expectWeb("GET", path+"/appattempts", "", 200, `_000002"`)
	var output strings.Builder
	if check(c.Weft.Output(c.ctx, c.containers(id)[0].ID, false, &output, io.Discard)); output.String() != "sesame\n" {
		t.Errorf("the master wrote %q", &output)
	}

	path, id = submit("sleep 1000", 64, 202, "")
	must(c.Running(c.ctx, id, 1))
	for page, text := range map[string]string{
		"/info": `"haState":"ACTIVE"`, "/metrics": `"allocatedMB":64,`, "/scheduler": `"queuePath":"root.default"`, "/nodes?states=running": `"usedVirtualCores":1}`,
		"/get-node-labels": `{"exclusivity":true,"name":"ssd"}`, "/apps?states=accepted&applicationTags=nightly": path[len("/apps/"):],
		"/apps?finalStatus=SUCCEEDED": `{"apps":{}}`, "/appstatistics?states=FAILED": `"count":1`,
	} {
		bob.expectWeb("GET", page, "", 200, text)
		bob.expectWeb("GET", page, "", 401, "weft hadoop config", "Authorization", "")
	}
	ann.expectWeb("GET", "/apps?states=asleep", "", 400, "asleep")
	ann.expectWeb("GET", "/apps/application_1_0001", "", 404, "ApplicationNotFoundException")
	bob.expectWeb("PUT", path+"/state", `{"state": "KILLED"}`, 403, "belongs to ann")
	ann.expectWeb("PUT", path+"/state", `{"state": "KILLED"}`, 403, "", "Origin", "http://elsewhere.invalid")
	ann.expectWeb("PUT", path+"/state", `{"state": "KILLED"}`, 200, "KILLED")
	c.expectEnd(id, events.AppKilled)
}

func TestTheTrackingLinkReachesAMastersPagesAndTellsThemNoToken(t *testing.T) {
	c := start(t, dev.Options{Nodes: new(0)})
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "http://"+r.Host+"/jobs/?a=b", http.StatusFound)
		}
		_, _ = fmt.Fprintf(w, "%s [%s] %s", r.URL, r.Header.Get("Authorization"), r.Header.Get("Cookie")) // the test would notice
	}))
	defer pages.Close()
	ann := c.yarnUser("ann")
	link := ann.report(ann.master(&pb.Submission{}, pages.URL).app).GetTrackingUrl()
	ann.expectWeb("GET", link, "", 200, "/jobs/?a=b [] proxy-user=ann", "Cookie", "session=secret")
	ann.expectWeb("GET", link, "", 401, "", "Authorization", "")
	ann.expectWeb("POST", link, "", 405, "")
	c.yarnUser("bob").expectWeb("GET", link, "", 403, "belongs to ann")
}
