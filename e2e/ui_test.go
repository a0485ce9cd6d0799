//go:build system

package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/transport"
)

const markup = `<img src=x onerror=alert(1)><b id=injected>bold</b>`

// uiAddress is what "weft ui" gives, but on the leader.
func (c *cluster) uiAddress() string {
	command := exec.CommandContext(c.ctx, filepath.Join(bin, "weft"), "ui", "--print")
	command.Env = append(os.Environ(), "WEFT_HOME="+c.Home)
	address := must(url.Parse(strings.TrimSpace(string(must(command.Output())))))
	status := must(c.Agree(c.ctx))
	for _, controller := range status.Controllers {
		if controller.Name == status.Leader {
			address.Host = must(url.Parse(transport.PagesPort.URL(controller.Address))).Host
		}
	}
	return address.String()
}

func (c *cluster) openUI() *browser {
	b := c.browser()
	b.do(chromedp.Navigate(c.uiAddress()))
	b.await("h1", "Overview")
	return b
}

func (c *cluster) submitNamed(name, queue string, size client.Amounts, script string) client.AppID {
	job := shellJob(script)
	job.Name, job.Queue, job.Stages[0].Resources = name, queue, size
	return must(c.Weft.Submit(c.ctx, job))
}

func TestSystemTheUIShowsEveryViewThroughTheDeathOfTheLeaderThatServedIt(t *testing.T) {
	ml := events.QueueConfig{Queues: events.Map[events.QueueConfig]{
		"train": {Share: events.Share{Guarantee: client.Amounts{"gpu": "1"}, Max: client.Amounts{"gpu": "3"}}},
	}}
	c := start(t, dev.Options{
		Controllers: 3, Nodes: new(2), Racks: 2, Resources: client.Amounts{"cpu": "4", "memory": "8Gi", "gpu": "2"},
		Config: &events.Config{Queues: events.Map[events.QueueConfig]{"ml": ml, "etl": {}}},
	})
	check(c.Weft.AddLabels(c.ctx, false, "ssd"))
	check(c.Weft.SetLabels(c.ctx, map[string]string{"n2": "ssd"}))
	trainer := c.submitNamed("trainer", "ml.train", client.Amounts{"cpu": "3", "gpu": "1"}, "echo epoch one; sleep 1000")
	must(c.Running(c.ctx, trainer, 1))
	waiter := c.submitNamed("waiter", "etl", client.Amounts{"cpu": "2"}, "echo at last; sleep 1000")

	b := c.openUI()
	everyView := func() {
		b.press("1")
		b.await("[aria-label=CPU]", "2 more wanted 38% 3 of 8")
		b.await("[aria-label=Controllers]", "leader")
		b.await("[aria-label=Activity]", "waiter")
		b.press("2")
		b.await(`tr[data-key="ml.train"]`, "1 1 guaranteed · max 3")
		b.press("3")
		b.await("h2", "^/r1 /r2$")
		b.click(`.choice a[href*="by=label"]`)
		b.await("h2", "^no label ssd$")
		b.click(".node[data-key=n1]")
		b.await("aside .usage", fmt.Sprintf(`GPU \d #%d`, trainer))
		b.press("4")
		b.await("tbody", "waiter pending .* trainer running")
		b.press("/" + kb.Backspace + "wait") // chromedp types the slash even though the page takes the key
		b.await("td.name", "^waiter$")
		b.click("td.name a")
		b.await(`[aria-label="Why it waits"]`, "short of cpu.*Smallest change.*The wait so far.*nodes were full")
		b.visit("/apps/%d", trainer)
		b.await(".timeline", "n1 3 CPU.* running")
		b.await("#log", "^epoch one$")
	}
	everyView()

	b.excuse("^Failed to load resource: .*(net::ERR_|503)")
	leader := must(c.Leader(c.ctx))
	check(c.Kill(leader))
	b.visit("/")
	b.await("tr[data-key="+leader+"]", "unreachable")
	everyView()

	b.click("#kill")
	b.click("dialog .danger")
	b.await(".heading", "killed")
	c.expectEnd(trainer, events.AppKilled)
	b.visit("/apps/%d", waiter)
	b.await("#log", "^at last$")
	b.await("[role=status]", "^$")

	check(c.Kill(must(c.Leader(c.ctx))))
	b.await("[role=status]", "Reconnecting|No leader")
	b.await("h1", "waiter")
	check(c.Start(leader, nil))
	b.await("[role=status]", "^$")
}

func TestSystemTheUIFollowsLogsAndKeepsMarkupAsText(t *testing.T) {
	c := start(t, dev.Options{})
	b := c.openUI()
	b.press("4")
	b.await("main", "No applications yet")

	gate := filepath.Join(t.TempDir(), "gate")
	app := c.submitNamed(markup, "", nil, fmt.Sprintf("echo '%s'; until [ -e %s ]; do sleep 0.1; done; echo 'später %[1]s' >&2; exit 3", markup, gate))
	literal := regexp.QuoteMeta(markup)
	expectText := func(selector string) {
		b.await(selector, literal)
		if made := b.eval(`document.querySelectorAll("#injected, main img").length`); made != "0" {
			t.Fatalf("markup in %s made %s elements", selector, made)
		}
	}
	expectText("td.name")
	b.click("td.name a")
	expectText("h1")
	expectText("#log")
	b.click("#kill")
	expectText("dialog")
	b.press(kb.Escape)

	b.eval(`getSelection().selectAllChildren(document.querySelector("#log .stdout"))`)
	check(os.WriteFile(gate, nil, 0o600))
	b.await("#log .stderr", "^später "+literal+"$")
	b.await(".timeline", "exit 3")
	if selected := b.eval("getSelection()"); strings.TrimSpace(selected) != markup {
		t.Errorf("after redrawing, the selection is %q", selected)
	}
	c.expectEnd(app, events.AppFailed)
	b.press("1")
	expectText("[aria-label=Activity]")
}

func TestSystemTheUIShowsThePast(t *testing.T) {
	c := start(t, dev.Options{})
	app := c.submitNamed("bygone", "", client.Amounts{"cpu": "3"}, "sleep 1000")
	must(c.Running(c.ctx, app, 1))
	// The time field holds whole seconds.
	then := time.Now().Truncate(time.Second).Add(time.Second)
	b := c.openUI()
	c.until("the second to pass", func() bool { return time.Since(then) > time.Millisecond })
	check(c.Weft.Kill(c.ctx, app))
	c.expectEnd(app, events.AppKilled)
	b.await("[aria-label=CPU]", "0 of 4")

	b.eval(`Object.assign(document.querySelector("[type=datetime-local]"), {value: %q}).dispatchEvent(new Event("change"))`, then.Format("2006-01-02T15:04:05"))
	b.await("[aria-label=CPU]", "3 of 4")
	b.press("2")
	b.await("tr[data-key=default]", "^default 3 ")
	b.press("3")
	b.await(".node", "CPU 3")
	b.press("4")
	b.await("tbody", "bygone running")
	b.click("td.name a")
	b.await(".timeline", "running")

	b.do(chromedp.Reload())
	b.await(".heading", "bygone .* running")
	b.await("#kill:disabled", "Kill")
	b.click(".live")
	b.await(".heading", "killed")

	b.do(chromedp.Focus(chromedp.CSS("[type=range]")))
	b.press(kb.ArrowLeft)
	b.await(".timebar", "As it was")
	b.press(kb.End)
	b.await(".live", "^Live$")
}

func TestSystemTheUISaysHowToSignIn(t *testing.T) {
	c := start(t, dev.Options{})
	b := c.browser()
	page, token, _ := strings.Cut(c.uiAddress(), "#token=")
	b.do(chromedp.Navigate(page))
	b.await("main", "Sign in .* weft ui")

	b.visit("token=%s", token)
	b.await("h1", "Overview")
	if address := b.eval("location"); strings.Contains(address, token) {
		t.Errorf("the address still has the token: %s", address)
	}

	b.excuse("status of 401")
	b.visit("token=wrong")
	b.await("main", "Sign in")
}

func TestSystemTheUIMapsManyNodesAsCells(t *testing.T) {
	c := start(t, dev.Options{Nodes: new(0)})
	b := c.openUI()
	b.await("main", "No node is active")
	c.simulateNodes(300, client.Amounts{"cpu": "8", "memory": "8Gi"})
	b.visit("/nodes?by=label")
	b.await(".caption", "^300 nodes")
	b.click(".cells")
	b.await("aside h2", `^sim\d+ `)
	b.press(kb.Escape)
	b.await("aside", "^$")
	b.visit("/nodes?search=sim123")
	b.await(".node b", "^sim123$")
}

// BenchmarkPages times each view from a change of address until its data is drawn.
func BenchmarkPages(b *testing.B) {
	browser := startFull(b).openUI()
	browser.excuse("503.*/output") // simulated nodes have none
	for _, page := range [][3]string{
		{"/queues", "tr[data-key=default]", "default"}, {"/nodes", ".cells", ""}, {"/apps", "td.name", ""},
		{"/apps/1", ".timeline", "sim"}, {"/apps/101", `[aria-label="Why it waits"]`, "short of"}, {"/", "[aria-label=CPU]", "100%"},
	} {
		b.Run(page[0], func(b *testing.B) {
			var times []float64
			for b.Loop() {
				browser.visit("/apps?search=nothing")
				time.Sleep(time.Second)
				browser.eval(`window.took = undefined, ((began) => {
					const look = () => document.querySelector(%q)?.textContent.includes(%q) ?
						setTimeout(() => window.took = performance.now() - began) : requestAnimationFrame(look);
					addEventListener("hashchange", () => requestAnimationFrame(look), {once: true});
					location.hash = %q;
				})(performance.now())`, page[1], page[2], page[0])
				for browser.eval("window.took") == "undefined" {
					time.Sleep(100 * time.Millisecond)
				}
				times = append(times, must(strconv.ParseFloat(browser.eval("window.took"), 64)))
			}
			reportMedian(b, times, "ms")
		})
	}
}
