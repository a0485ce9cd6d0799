package e2e

import (
	"crypto/tls"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/transport"
)

func TestAControllerServesMetricsAndReadinessToPeopleAlone(t *testing.T) {
	c := start(t, dev.Options{Controllers: 3})
	address := transport.WebPort.At(must(c.Issue(ann)).Controllers[0])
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
		return func() bool { status, _ := get(anonymous, path); return status == want }
	}
	c.until("c1 to be ready", answers("/readyz", http.StatusOK))
	for _, path := range []string{"/metrics", "/metrics?node=n1", "/backup", "/files/ann/" + transport.Digest(nil)} {
		if status, body := get(anonymous, path); status != http.StatusUnauthorized {
			t.Errorf("with no certificate, %s answered %d: %.100s", path, status, body)
		}
	}
	for _, path := range []string{"/backup", "/files/ann/" + transport.Digest(nil)} {
		if status, body := get(user, path); status != http.StatusForbidden {
			t.Errorf("to a user, %s answered %d: %.100s", path, status, body)
		}
	}
	if status, body := get(as(events.RoleNode), "/files/..%2F/raft.db"); status != http.StatusBadRequest {
		t.Errorf("a path that climbs out was answered %d: %.100s", status, body)
	}
	if status, body := get(as(events.RoleNode), "/metrics"); status != http.StatusForbidden {
		t.Errorf("to a node, it answered %d: %.100s", status, body)
	}

	must(c.Running(c.ctx, c.submit(5, rig.Gate), 4))
	c.until("n1's metrics", func() bool {
		_, metrics := get(user, "/metrics?node=n1")
		return strings.Contains(metrics, `weft_node_containers_total{state="running"} 4`)
	})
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
