//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
)

// deployment follows docs/deployment.md.
type deployment struct {
	*network
	page, token string
	markers     rig.Markers
	apps        []string // that were acknowledged
	jobs        atomic.Int64
}

var (
	sessionBlock = regexp.MustCompile("(?s)```shell-session\n(.*?)```")
	promptLine   = regexp.MustCompile(`(?m)^(\w+)([#$]) (.*)\n`)
)

// follow runs the commands of one section, and looks for the lines shown under each.
func (d *deployment) follow(heading string) {
	d.t.Helper()
	_, section, _ := strings.Cut(d.page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	block := sessionBlock.FindStringSubmatch(section)[1]
	shown := promptLine.Split(block, -1)[1:]
	for i, prompt := range promptLine.FindAllStringSubmatch(block, -1) {
		hosts, user, line := []string{prompt[1]}, map[string]string{"#": "root", "$": "ann"}[prompt[2]], strings.ReplaceAll(prompt[3], "TOKEN", d.token)
		if prompt[1] == "all" {
			hosts = slices.Collect(maps.Keys(d.hosts))
		}
		for _, host := range hosts {
			step := func() error {
				output, err := d.run(host, user, line)
				if strings.HasPrefix(output, "weft1-") {
					d.token = strings.TrimSpace(output)
				}
				if missing := missingLine(output, shown[i]); err == nil && missing != "" {
					err = fmt.Errorf("%s printed\n%s\nwithout %q", line, output, missing)
				}
				return err
			}
			if line == "weft nodes" { // a person would look again
				d.eventually(line, step)
			} else if err := step(); err != nil {
				d.t.Fatal(err)
			}
		}
	}
}

func (d *deployment) asAnn(line string, args ...string) string {
	return strings.TrimSpace(must(d.run("desk", "ann", line, args...)))
}

func (d *deployment) submit(flags, script string) (string, error) {
	id, err := d.run("desk", "ann", `weft submit --count 3 --cpu 0.1 --memory 64Mi --env MARKERS=/shared `+flags+` -- "$@"`, d.markers.Command(script).Argv...)
	d.apps = append(d.apps, strings.TrimSpace(id))
	return strings.TrimSpace(id), err
}

// underLoad follows a section while jobs are submitted and run without a pause.
func (d *deployment) underLoad(heading string) {
	var stop atomic.Bool
	var load errgroup.Group
	load.Go(func() (err error) {
		for err == nil && !stop.Load() {
			if _, err = d.submit("", "sleep 0.2"); err == nil && d.jobs.Add(1)%8 == 0 {
				_, err = d.run("desk", "ann", "weft wait last")
			}
		}
		return err
	})
	defer func() {
		stop.Store(true)
		check(load.Wait())
	}()
	progress := func() {
		before := d.jobs.Load()
		d.eventually("the load to make progress", func() error {
			if d.jobs.Load() < before+10 {
				return fmt.Errorf("it is at %d jobs", d.jobs.Load())
			}
			return nil
		})
	}
	progress()
	d.follow(heading)
	progress()
}

func (d *deployment) awaitApps(apps []string) {
	d.asAnn(`for app; do weft wait $app || exit; done`, apps...)
}

func TestSystemTheDeploymentPageWorksAndNothingIsLostOrRunTwice(t *testing.T) {
	d := &deployment{network: newNetwork(t, "c1", "c2", "c3", "c4", "c5", "n1", "n2", "n3", "desk"), page: string(must(os.ReadFile("../docs/deployment.md")))}
	d.markers = rig.Markers(d.shared)
	shell("../deploy/deb/build %s/weft 1.0 %s %s/weft_1.0.deb; touch %[3]s/marks; chmod 666 %[3]s/marks", bin, runtime.GOARCH, d.shared)
	for _, heading := range []string{"Install", "Found the cluster", "Add controllers", "Add nodes", "Add people"} {
		d.follow(heading)
	}
	if hello := d.asAnn("export WEFT_HOME=~/laptop; weft dev up 2>/dev/null && weft run -- echo hello && weft dev down"); hello != "hello" {
		t.Errorf("the installed program's own cluster printed %q", hello)
	}

	// Off loopback, Hadoop's calls are encrypted, and its REST API has a certificate that others can check.
	if nodes := d.asAnn(`cd; weft hadoop config conf && grep -q 'protection</name><value>privacy' conf/core-site.xml &&
		curl -sSf --cacert conf/web-authority.pem -u ":$(cat conf/private/bearer)" https://c2:7405/ws/v1/cluster/nodes`); !strings.Contains(nodes, `"id":"n3:7410"`) {
		t.Errorf("the REST API lists %s", nodes)
	}

	// One task on each node runs through all that follows, and another job waits for them.
	long := must(d.submit("--spread node", rig.Gate))
	d.asAnn(`echo 'test "$WORD" = sesame' > ~/check.sh; printf sesame > ~/word`)
	queued := must(d.submit("--after "+long+" --file ~/check.sh --secret WORD=@$HOME/word", "sh check.sh || exit"))

	d.underLoad("Replace a controller")
	d.eventually("the removed controller to stop", func() error {
		_, err := d.run("c2", "root", "systemctl is-failed weft-controller")
		return err
	})
	d.underLoad("Restart or upgrade")
	d.awaitApps(d.apps[2:])

	d.follow("Back up")
	for _, name := range []string{"c1", "c2", "c3", "c4"} {
		d.powerOff(name)
	}
	d.follow("Restore")
	later := must(d.submit("", ""))
	check(d.markers.Open())
	d.awaitApps([]string{long, queued, later})
	if must(strconv.Atoi(later)) < 100_000 {
		t.Errorf("after the restore, the next application was %s", later)
	}

	var listed []struct {
		ID    client.ContainerID
		App   client.AppID
		Index int
	}
	check(json.Unmarshal([]byte(d.asAnn("weft containers --all -o json")), &listed))
	var tasks []client.ContainerInfo
	for _, c := range listed[1:] { // the first was the page's own
		tasks = append(tasks, client.ContainerInfo{ID: c.ID, App: c.App, Index: c.Index})
	}
	if len(tasks) != 3*len(d.apps) {
		t.Errorf("%d jobs of 3 tasks took %d containers", len(d.apps), len(tasks))
	}
	check(d.markers.OnceEach(tasks))
	t.Logf("%d jobs ran", len(d.apps))
}
