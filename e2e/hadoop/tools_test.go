//go:build hadoop

package hadoop

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/weft/weft/events"
)

// yarn runs what the yarn script does for a subcommand.
func (c *cluster) yarn(subcommand string, args ...string) *process {
	const cli = "org.apache.hadoop.yarn.client.cli."
	switch subcommand {
	case "node":
		return java(c.t, c.conf, cli+"NodeCLI", args...)
	case "queue":
		return java(c.t, c.conf, cli+"QueueCLI", args...)
	}
	return java(c.t, c.conf, cli+"ApplicationCLI", append([]string{subcommand}, args...)...)
}

func TestTheYARNCommandListsInspectsAndKills(t *testing.T) {
	t.Parallel()
	c := startForMapReduce(t, "file:///")
	job := c.wordCount(t.TempDir(), pausedMaps)
	app := c.awaitMaps(job)
	attempt := regexp.MustCompile(`^application(.*)`).ReplaceAllString(app.ID, "appattempt${1}_000001")

	expect(t, c.yarn("application", "-list").succeeds(), app.ID+`\s+word count\s+MAPREDUCE\s+`+c.User+`\s+\S*default\s+RUNNING`)
	expect(t, c.yarn("application", "-status", app.ID).succeeds(), `Application-Name : word count$`, `\sState : RUNNING$`, `AM Host : \S+$`)
	expect(t, c.yarn("applicationattempt", "-list", app.ID).succeeds(), attempt+`\s+RUNNING\s+container_`)
	expect(t, c.yarn("container", "-list", attempt).succeeds(), `(?s)container_.*RUNNING\s+127\.0\.0\.\d:.*container_`)
	expect(t, c.yarn("node", "-list").succeeds(), `Total Nodes:2$`, `127\.0\.0\.2:\d+\s+RUNNING`, `127\.0\.0\.3:\d+\s+RUNNING`)
	expect(t, c.yarn("queue", "-status", "default").succeeds(), `Queue Name : \S*default$`, `State : RUNNING$`)

	c.yarn("application", "-kill", app.ID).succeeds()
	job.fails(`failed with state KILLED`)
	c.expectEnd(events.AppKilled)
}

func TestYARNAPIClientReadsAndSubmits(t *testing.T) {
	t.Parallel()
	c := start(t, "testdata/jobs.yaml", twoNodes)
	c.configure(t.TempDir())
	argv := append([]string{venv + "/bin/python", must(filepath.Abs("python/rest.py")), c.conf + "/private/bearer"}, c.Web...)
	expect(t, spawn(t, nil, argv...).succeeds(),
		`^state: STARTED$`,
		`^nodes: \[\('127.0.0.2', '/r1'\), \('127.0.0.3', '/r2'\)\]$`,
		`^queue: default$`,
		`^attempts: 1$`,
		`^memory: 256 of 8192$`,
		`^app: greeter SHELL FAILED$`,
		`^app: sleeper SHELL KILLED$`,
		`^killed: \['sleeper'\]$`)
	expect(t, c.weft("logs", "1").succeeds(), `^hello$`)
}

func TestAClientWithNoTokenIsRefused(t *testing.T) {
	t.Parallel()
	c := startForMapReduce(t, "file:///")
	for _, address := range c.Web {
		if status, _ := c.get(address+"/ws/v1/cluster/apps", ""); status != http.StatusUnauthorized {
			t.Errorf("%s answers with status %d", address, status)
		}
	}
	check(os.Remove(c.conf + "/private/token"))
	c.wordCount(t.TempDir()).fails(`AccessControlException.*weft hadoop config`)
	c.expectNoApps()
}
