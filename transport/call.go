package transport

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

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
	e, err := c.caller.Begin(call, hold)
	if err != nil {
		return err
	}
	if e.Ticket.Session != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, events.MaxRetrying)
		defer cancel()
	}
	c.exchange(ctx, e)
	if err = e.End(result); errors.Is(err, events.Revoked) && call.For == nil {
		c.revoke(err)
	}
	return err
}

// exchange does the I/O that e calls for.
func (c *Conn) exchange(ctx context.Context, e *Exchange) {
	p := c.begin()
	defer c.end(p)
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for signal, again := PathChanged, true; again && ctx.Err() == nil; {
		action := e.Step(signal)
		if action.Reconnect {
			c.Reconnect()
		}
		if action.Probe && c.probing.CompareAndSwap(false, true) {
			go c.probe()
		}
		if action.Send {
			if refusal, final := c.publish(CallPrefix, p.replyTo, e.Data); refusal != nil {
				e.Unsent(refusal)
				if signal = Offline; final {
					e.Step(Offline) // this copy is not in doubt
					return
				}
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
			signal, again = e.Hear(message.Data)
		}
	}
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
			return new(readReply(message.Data, "the controller is not on the bus")).Into(result)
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
