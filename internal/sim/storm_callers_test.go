package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/transport"
)

// endpoint is a process that calls the leader, as transport.Conn would for it.
type endpoint struct {
	*storm
	self   events.Identity
	link   *link
	caller *transport.Caller
	calls  []*call
	closed bool
}

type call struct {
	*transport.Exchange
	from    *endpoint
	replyTo string
	timer   uint64 // counts the settings, of which only the last fires
	finish  func() // nil once it has ended
}

func (s *storm) connect(self events.Identity, l *link) *endpoint {
	e := &endpoint{storm: s, self: self, link: l, caller: transport.NewCaller(self, func() uint64 { return max(s.Uint64(), 1) })}
	s.online = append(s.online, e)
	return e
}

func (e *endpoint) close() {
	e.closed, e.online = true, slices.DeleteFunc(slices.Clone(e.online), func(other *endpoint) bool { return other == e })
}

// ask makes a call, and gives up on it after a time.
func (e *endpoint) ask(body events.Body, hold, patience time.Duration, result any, done func(error)) {
	exchange, err := e.caller.Begin(events.Call{What: events.Tagged{Body: body}}, hold)
	if err != nil {
		e.after(0, func() { done(err) })
		return
	}
	c := &call{Exchange: exchange, from: e, replyTo: fmt.Sprint("call ", e.booked)}
	e.note("%s from %v: %v", c.replyTo, e.self, described{body})
	c.finish = func() {
		c.finish, e.calls = nil, slices.DeleteFunc(slices.Clone(e.calls), func(other *call) bool { return other == c })
		err := c.End(result)
		e.note("%s ends: %v", c.replyTo, err)
		e.checkAnswer(e.self, c.Ticket, err)
		done(err)
	}
	e.calls = append(e.calls, c)
	e.after(hold+patience, func() {
		if c.open() {
			c.finish()
		}
	})
	c.signal(transport.PathChanged)
}

func (c *call) open() bool { return c.finish != nil && !c.from.closed }

func (c *call) signal(signal transport.Signal) {
	action := c.Step(signal)
	if action.Send && !c.from.publish(c.replyTo, c.Data) {
		c.from.transmit(new(link), c.from.link, func() { c.hear(nil) })
	}
	c.timer++
	setting := c.timer
	c.from.after(action.Wait, func() {
		if c.open() && c.timer == setting {
			c.signal(transport.TimerFired)
		}
	})
}

func (c *call) hear(data []byte) {
	if !c.open() {
		return
	}
	if signal, again := c.Hear(data); again {
		c.signal(signal)
	} else {
		c.finish()
	}
}

// publish reaches everyone who believes that they lead, and reports whether anyone does.
func (e *endpoint) publish(replyTo string, data []byte) bool {
	for _, g := range e.reigns {
		e.transmit(e.link, &g.link, func() {
			g.receive(e, replyTo, data)
		})
	}
	return len(e.reigns) > 0
}

func (e *endpoint) pathChanged() {
	for _, c := range e.calls {
		if c.open() {
			c.signal(transport.PathChanged)
		}
	}
}

func (s *storm) route(from *link, message leader.Message) {
	for _, e := range s.online {
		if i := slices.IndexFunc(e.calls, func(c *call) bool { return c.replyTo == message.ReplyTo }); i >= 0 {
			c := e.calls[i]
			s.transmit(from, e.link, func() { c.hear(message.Data) })
		}
	}
	for _, m := range s.machines {
		if m.self == message.Node {
			s.transmit(from, &m.link, func() { m.pushed(message.Data) }) // perhaps to a later agent
		}
	}
}

// insist repeats a call until it is answered.
func (e *endpoint) insist(body events.Body, result any, done func(error)) {
	e.ask(body, 0, events.MaxRetrying, result, done)
}

func (s *storm) person(self events.Identity) *endpoint {
	if s.people[self] == nil {
		s.people[self] = s.connect(self, new(link))
	}
	return s.people[self]
}

// vary gives a job a name by which to know it, and perhaps secrets or a guest master.
func (s *storm) vary(job *events.Job) {
	if job.Name = fmt.Sprint("job-", s.booked); s.chance(20) {
		job.Secrets = map[string]string{"JOB": job.Name}
	}
	if job.Kind != events.PlainJob && s.chance(40) {
		job.Guest = &events.Guest{Launch: []byte(job.Name)}
	}
}

// command is a person's call.
func (s *storm) command(from events.Identity, body events.Body) {
	person, receipt := s.person(from), new(events.Receipt)
	submit, _ := body.(*events.Submit)
	if submit != nil {
		s.vary(&submit.Job)
	}
	person.ask(body, 0, oneOf(s, 300*time.Millisecond, longestLag), receipt, func(err error) {
		if submit == nil || err != nil {
			return
		}
		s.checkSubmitted(from, &submit.Job, receipt.App)
		person.ask(&events.Watch{App: receipt.App, Since: 1, Hold: time.Second}, time.Second, time.Second, nil, func(err error) {
			if errors.Is(err, events.NotFound) {
				broken(1, "%v was told of application %d, and then that %v", from, receipt.App, err)
			}
		})
		if submit.Job.Kind == events.Unmanaged && submit.Job.Key == "" {
			s.startMaster(from, new(link), receipt.App)
		}
	})
}
