package e2e

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/transport"
)

// flood is one kind of message, and enough of them to pass every share that it meets.
type flood struct {
	name    string
	message func() []byte
	least   int64
}

func floods(watched client.AppID) []flood {
	always := func(message []byte) func() []byte { return func() []byte { return message } }
	return []flood{
		{"commands", func() []byte {
			return events.Encode(&events.Call{Ticket: events.Ticket{Session: transport.RandomID(), Sequence: 1}, What: events.Tagged{Body: &events.Kill{App: watched}}})
		}, 40_000},
		{"queries", always(encodeCall(&events.ListContainers{All: true})), 40_000},
		{"watches", always(encodeCall(&events.Watch{App: watched, Hold: events.MaxHold})), 40_000},
		{"oversized", always(encodeCall(&events.Finish{Message: strings.Repeat("x", 900_000)})), 80},
		// These are refused only once they have been decoded, which is costly.
		{"malformed", always(encodeCall(&events.Report{Exits: make([]events.Exit, 60_000)})), 1200},
	}
}

// cutter dials connections that buffer little, and can end without delivering the rest.
type cutter []net.Conn

func (c *cutter) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	*c = append(*c, conn)
	return conn, errors.Join(conn.(*net.TCPConn).SetLinger(0), conn.(*net.TCPConn).SetWriteBuffer(128<<10))
}

func (c *cutter) cut() {
	for _, conn := range *c {
		_ = conn.Close() // the other end may have hung up
	}
}

// serveThrough runs a user's jobs while another sends a flood on many connections, and heeds no answer.
func (c *cluster) serveThrough(f flood, connections, jobs int) {
	flooder := events.Identity{Role: events.RoleUser, Name: "flood-of-" + f.name}
	var sent atomic.Int64
	var sending sync.WaitGroup
	defer sending.Wait()
	var wires cutter
	defer wires.cut()
	var all []*nats.Conn
	for range connections {
		all = append(all, c.raw(flooder, nats.SetCustomDialer(&wires), nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	}
	for _, nc := range all {
		sending.Go(func() {
			for nc.PublishRequest(transport.CallSubject(flooder), transport.Inbox(flooder)+"unread", f.message()) == nil {
				sent.Add(1)
			}
		})
	}
	c.until("the flood of "+f.name+" to build up", func() bool { return sent.Load() >= f.least })
	for range jobs {
		app := c.submit(1, "")
		c.expectEnd(app, events.AppSucceeded)
		if all := c.containers(app); len(all) != 1 {
			c.t.Errorf("during the flood of %s, a task took the containers %+v", f.name, all)
		}
	}
}

// terms counts the times that any controller has begun to lead.
func (c *cluster) terms() (count int) {
	for _, path := range must(filepath.Glob(c.Dir("c?") + "/log")) {
		count += bytes.Count(must(os.ReadFile(path)), []byte("INFO leading"))
	}
	return count
}

func expectServiceThroughFloods(t *testing.T, controllers, connections, jobs int) {
	c := start(t, dev.Options{Controllers: controllers})
	bystander := c.submit(1, "sleep 1000")
	running, terms := must(c.Running(c.ctx, bystander, 1))[0], c.terms()
	for _, f := range floods(bystander) {
		began := time.Now()
		c.serveThrough(f, connections, jobs)
		t.Logf("the flood of %s lasted %v", f.name, time.Since(began))
		if now := c.terms(); now != terms || now == 0 {
			t.Errorf("after the flood of %s there have been %d leaders, and before it %d", f.name, now, terms)
			terms = now
		}
	}
	if now := must(c.Running(c.ctx, bystander, 1))[0]; now.ID != running.ID {
		t.Errorf("container %d was replaced by %d", running.ID, now.ID)
	}
	check(c.Weft.Kill(c.ctx, bystander))
	c.expectEnd(bystander, events.AppKilled)
	c.expectIdle()
}

func TestOthersAreServedThroughFloods(t *testing.T) { expectServiceThroughFloods(t, 1, 4, 1) }
