// Package sim runs the real leader, FSM and scheduler on a virtual clock, with
// no network or disk.
package sim

import (
	"fmt"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

// Cluster is one leader whose entries commit at once.
type Cluster struct {
	// OnCommit, if set, sees each entry and the view that it gave.
	OnCommit func(entry []byte, view *state.State)

	view     *state.State
	leader   *leader.Leader
	now      time.Duration
	sequence uint64
}

// New returns a cluster that starts from a view.
func New(view *state.State) *Cluster {
	c := &Cluster{view: view, now: view.Stamp.Now}
	c.FailOver()
	return c
}

// View returns the committed state.
func (c *Cluster) View() *state.State { return c.view }

// FailOver replaces the leader, and with it everything that is not in the state.
func (c *Cluster) FailOver() {
	c.leader = leader.New(c.view, c.stamp(), NoKeys{})
}

// NoKeys stands in for a cluster's key. It is deterministic, and protects nothing.
type NoKeys struct{}

// MasterCredential returns the master's name.
func (NoKeys) MasterCredential(id events.Identity) []byte { return []byte(id.String()) }

// Password returns the party's name.
func (NoKeys) Password(id events.Identity) []byte { return []byte(id.String()) }

// Seal changes nothing.
func (NoKeys) Seal(secret []byte) []byte { return secret }

// Open changes nothing.
func (NoKeys) Open(sealed []byte) ([]byte, error) { return sealed, nil }

func (c *Cluster) stamp() events.Stamp {
	return events.Stamp{Now: c.now, Wall: events.WallTime(c.now.Milliseconds())}
}

// Call sends a body through the codec as a client would, and decodes the answer into result.
func (c *Cluster) Call(from events.Identity, body events.Body, result any) error {
	c.sequence++
	return c.Send(from, events.Ticket{Session: 1, Sequence: c.sequence}, body, result)
}

// Send is Call with a ticket of the caller's choice.
func (c *Cluster) Send(from events.Identity, ticket events.Ticket, body events.Body, result any) error {
	call, err := events.DecodeCall(from, events.Encode(&events.Call{Ticket: ticket, What: events.Tagged{Body: body}}))
	if err != nil {
		return err
	}
	var data []byte
	if leader.Takes(call.What.Body) {
		c.leader.Receive(events.Incoming{Call: call, From: from, ReplyTo: "caller"}, c.stamp())
		for _, message := range c.settle() {
			if message.ReplyTo != "" {
				data = message.Data
			}
		}
	} else if err := leader.Admit(c.view, events.Incoming{Call: call, From: from}); err != nil {
		return err
	} else {
		answer, err := report.Answer(c.view, c.stamp(), from, call.What.Body)
		data = events.EncodeReply(c.view.Index, answer, err)
	}
	if data == nil { // a heartbeat
		return nil
	}
	var reply events.Reply
	if err := events.DecodeResult(data, &reply); err != nil {
		return err
	}
	return reply.Into(result)
}

// Advance jumps ahead in time. Nobody's silence counts meanwhile.
func (c *Cluster) Advance(by time.Duration) {
	c.now += by
	c.leader.Tick(c.stamp(), false)
	c.settle()
}

// Listen lets time pass tick by tick with the leader on the bus, calling each after every tick.
func (c *Cluster) Listen(length time.Duration, each func()) {
	for end := c.now + length; c.now < end; {
		c.now += leader.TickInterval
		c.leader.Tick(c.stamp(), true)
		each()
		c.settle()
	}
}

// settle commits entries until the leader has no more, and returns what it sent.
func (c *Cluster) settle() []leader.Message {
	for data := c.leader.Propose(c.stamp()); data != nil; data = c.leader.Propose(c.stamp()) {
		entry, err := events.DecodeEntry(data)
		if err == nil {
			c.view, err = fsm.ApplyEntry(c.view, entry)
		}
		if err != nil {
			panic(fmt.Sprint("the leader proposed an entry that a replica cannot apply: ", err))
		}
		if c.OnCommit != nil {
			c.OnCommit(data, c.view)
		}
		c.leader.Committed(c.view)
	}
	if c.leader.Faults > 0 {
		panic("the FSM refused one of the scheduler's decisions")
	}
	return c.leader.Outbox()
}
