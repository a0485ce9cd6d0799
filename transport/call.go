package transport

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

// NoQuorum explains a cluster without a leader.
const NoQuorum = "there is no leader: a quorum, more than half of the controllers, must be up and able to reach each other"

// pending is a call that waits. Every copy of it has the same reply subject,
// so the answer to any copy will do.
type pending struct {
	replyTo string
	answers chan *nats.Msg
	signals chan Signal
}

// RandomID returns a number that is not zero, and that nobody else will pick.
func RandomID() uint64 { return max(rand.Uint64(), 1) }

// Call sends a body to the leader and decodes the answer into result, trying
// through failovers until ctx ends. A command takes effect at most once. hold
// is how long the body lets the leader wait. Every error is an *events.Refusal.
func (c *Conn) Call(ctx context.Context, body events.Body, hold time.Duration, result any) error {
	return c.CallAt(ctx, 0, body, hold, result)
}

// CallFor is CallAt by a controller on behalf of someone whom it has authenticated.
func (c *Conn) CallFor(ctx context.Context, caller events.Identity, at events.WallTime, body events.Body, hold time.Duration, result any) error {
	return c.call(ctx, events.Call{What: events.Tagged{Body: body}, For: &caller, At: at}, hold, result)
}

// CallAt is Call about a past moment, or with zero about the present.
func (c *Conn) CallAt(ctx context.Context, at events.WallTime, body events.Body, hold time.Duration, result any) error {
	return c.call(ctx, events.Call{What: events.Tagged{Body: body}, At: at}, hold, result)
}

func (c *Conn) call(ctx context.Context, call events.Call, hold time.Duration, result any) error {
	body := call.What.Body
	call.Seen = c.seen.Load()
	if err := events.Admit(call.Sender(c.self), body); err != nil {
		return err
	}
	if events.ClassOf(body) == events.Once {
		call.Ticket = c.takeTicket()
		defer c.returnTicket(call.Ticket)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, events.MaxRetrying)
		defer cancel()
	}
	data := events.Encode(&call)
	if len(data) > events.MaxCallBytes {
		return events.TooLargeMessage(len(data), events.MaxCallBytes)
	}
	retry := Retry{Hold: hold}
	reply, refusal := c.exchange(ctx, data, &retry)
	if refusal != nil {
		if refusal.Code == events.Unavailable && call.Ticket.Session != 0 && retry.InDoubt() {
			refusal.Message += "; the command may yet take effect"
		}
		return refusal
	}
	c.mu.Lock()
	c.seen.Store(max(c.seen.Load(), reply.Index))
	c.mu.Unlock()
	if reply.Refusal != nil && reply.Refusal.Code == events.Revoked && call.For == nil {
		c.revoke(reply.Refusal)
	}
	return reply.Into(result)
}

// exchange does the I/O that retry calls for.
func (c *Conn) exchange(ctx context.Context, data []byte, retry *Retry) (*events.Reply, *events.Refusal) {
	p := c.begin()
	defer c.end(p)
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	why := events.Refuse(events.Unavailable, "the leader did not answer in time")
	for signal := PathChanged; ctx.Err() == nil; {
		action := retry.Step(signal)
		if action.Reconnect {
			c.Reconnect()
		}
		if action.Probe && c.probing.CompareAndSwap(false, true) {
			go c.probe()
		}
		if action.Send {
			if refusal, final := c.publish(CallPrefix, p.replyTo, data); final {
				return nil, refusal
			} else if refusal != nil {
				signal, why = Offline, refusal
				continue
			}
		}
		timer.Reset(action.Wait)
		select {
		case <-ctx.Done():
		case <-timer.C:
			signal = TimerFired
		case signal = <-p.signals:
		case message := <-p.answers:
			reply := readReply(message, NoQuorum)
			var again bool
			if signal, again = SignalFor(reply.Refusal); !again {
				return reply, nil
			}
			why = reply.Refusal
		}
	}
	return nil, why
}

func readReply(message *nats.Msg, ifNobody string) *events.Reply {
	reply := new(events.Reply)
	if len(message.Data) == 0 { // how the server says that nobody subscribes
		reply.Refusal = events.Refuse(events.Unavailable, "%s", ifNobody)
	} else if err := events.DecodeResult(message.Data, reply); err != nil {
		reply.Refusal = events.AsRefusal(err)
	}
	return reply
}

// CallDirect sends a query to one controller, leader or not, or to AnyController.
func (c *Conn) CallDirect(ctx context.Context, controller string, body events.Body, result any) error {
	return c.Forward(ctx, controller, events.Call{What: events.Tagged{Body: body}}, result)
}

// Forward is CallDirect for a whole call, which may be on another's behalf.
func (c *Conn) Forward(ctx context.Context, controller string, call events.Call, result any) error {
	if err := events.Admit(call.Sender(c.self), call.What.Body); err != nil {
		return err
	}
	p := c.begin()
	defer c.end(p)
	data := events.Encode(&call)
	for {
		why, final := c.publish(Direct(controller), p.replyTo, data)
		wait := firstPause
		if final {
			return why
		} else if why == nil {
			why, wait = events.Refuse(events.Unavailable, "the controller did not answer in time"), firstSilence
		}
		select {
		case message := <-p.answers:
			return readReply(message, "the controller is not on the bus").Into(result)
		case <-ctx.Done():
			return why
		case <-p.signals:
		case <-time.After(wait):
		}
	}
}

// Tell sends a body to the leader once, and expects no answer.
func (c *Conn) Tell(body events.Body) {
	data := events.Encode(&events.Call{What: events.Tagged{Body: body}})
	_, _ = c.publish(CallPrefix, "", data) // as if lost on the way
}

func (c *Conn) begin() *pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastCall++
	p := &pending{c.inbox + strconv.FormatUint(c.lastCall, 36), make(chan *nats.Msg, 4), make(chan Signal, 1)}
	c.calls[p.replyTo] = p
	return p
}

func (c *Conn) end(p *pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, p.replyTo)
}

func (c *Conn) answered(message *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.calls[message.Subject]; p != nil {
		offer(p.answers, message)
		if len(message.Data) > 0 {
			c.used.Store(true)
		}
	}
}

func (c *Conn) signalAll(signal Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.calls {
		offer(p.signals, signal)
	}
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// takeTicket gives each concurrent command a session of its own.
func (c *Conn) takeTicket() events.Ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	ticket := events.Ticket{Session: RandomID()}
	if last := len(c.tickets) - 1; last >= 0 {
		ticket, c.tickets = c.tickets[last], c.tickets[:last]
	}
	ticket.Sequence++
	return ticket
}

func (c *Conn) returnTicket(ticket events.Ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickets = append(c.tickets, ticket)
}
