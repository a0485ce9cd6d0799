package e2e

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

func TestAControllerServesMetricsAndReadinessToPeopleAlone(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	spare := must(net.Listen("tcp", "127.0.0.77:0")) // no other test takes ports at this address
	check(spare.Close())
	address, plain := spare.Addr().String(), c.Controller
	c.Controller = append(slices.Clip(plain), "--monitor", address)
	check(c.Kill("c1"))
	check(c.Start("c1", nil))
	c.Controller = plain

	as := func(role events.Role) *tls.Config {
		config, _, err := must(c.Issue(events.Identity{Role: role, Name: "watcher"})).TLS()
		return must(config, err)
	}
	get := func(config *tls.Config, path string) (status int, body string) {
		web := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		response, err := web.Get("https://" + address + path)
		if err != nil {
			return 0, err.Error()
		}
		defer func() { check(response.Body.Close()) }()
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
	user, anonymous := as(events.RoleUser), as(events.RoleUser)
	anonymous.Certificates = nil
	answers := func(path string, want int) func() bool {
		return func() bool { status, _ := get(user, path); return status == want }
	}
	c.until("c1 to be ready", answers("/readyz", http.StatusOK))
	if status, body := get(anonymous, "/metrics"); status != 0 {
		t.Errorf("with no certificate, it answered %d: %.100s", status, body)
	}
	if status, body := get(as(events.RoleNode), "/metrics"); status != http.StatusForbidden {
		t.Errorf("to a node, it answered %d: %.100s", status, body)
	}

	must(c.Running(c.ctx, c.submit(5, rig.Gate), 4))
	c.until("c1 to lead, and report the cluster", func() bool {
		if must(c.Leader(c.ctx)) != "c1" {
			check(c.Start(c.stopLeader(), nil))
			must(c.Agree(c.ctx))
		}
		_, metrics := get(user, "/metrics")
		return !slices.ContainsFunc([]string{
			"weft_leader 1", "weft_grants_total 4", `weft_nodes{state="active"} 1`, `weft_capacity{resource="cpu"} 4`,
			`weft_queue_used{queue="default",resource="cpu"} 4`, `weft_queue_waiting_containers{queue="default"} 1`,
		}, func(line string) bool { return !strings.Contains(metrics, "\n"+line+"\n") })
	})

	check(c.Kill("c2", "c3"))
	c.until("c1 to be unready", answers("/readyz", http.StatusServiceUnavailable))
	c.until("c1 to be alive", answers("/healthz", http.StatusOK))
}
