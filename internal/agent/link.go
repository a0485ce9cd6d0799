package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

// Link does a Reconciler's talking to the controllers. Real and simulated
// nodes share it.
type Link struct {
	ctx        context.Context
	conn       *transport.Conn
	reconciler *Reconciler
	began      time.Time
	timer      *time.Timer
	pushes     chan *events.Assignment
	answers    chan answer
	changes    chan func()
}

type answer struct {
	assignment *events.Assignment
	err        error
}

// NewLink returns a Link that lasts as long as ctx.
func NewLink(ctx context.Context, conn *transport.Conn, reconciler *Reconciler) (*Link, error) {
	l := &Link{ctx, conn, reconciler, time.Now(), time.NewTimer(0), make(chan *events.Assignment), make(chan answer, 1), make(chan func())}
	return l, conn.OnAssignment(func(assignment *events.Assignment) {
		select {
		case l.pushes <- assignment:
		case <-ctx.Done():
		}
	})
}

// Step steps the reconciler, sends what it has to say, and returns its actions
// for the caller to do the rest.
func (l *Link) Step() Actions {
	now := time.Since(l.began)
	actions := l.reconciler.Step(now)
	if actions.Reconnect {
		l.conn.Reconnect()
	}
	if actions.Heartbeat != nil {
		l.conn.Tell(actions.Heartbeat)
	}
	if actions.Call != nil {
		go l.call(actions.Call)
	}
	l.timer.Reset(actions.Wake - now)
	return actions
}

func (l *Link) call(body events.Body) {
	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	assignment := new(events.Assignment)
	l.answers <- answer{assignment, l.conn.Call(ctx, body, 0, assignment)}
}

// Wait returns when there is reason for another step, with whatever came from
// updates. An error means that the cluster turned down the agent as it started.
func (l *Link) Wait(updates <-chan []supervisor.Status) (statuses []supervisor.Status, open bool, err error) {
	select {
	case statuses, open = <-updates:
		return statuses, open, nil
	case <-l.ctx.Done():
	case <-l.timer.C:
	case change := <-l.changes:
		change()
	case assignment := <-l.pushes:
		l.pace(assignment)
		l.reconciler.Assign(assignment)
	case a := <-l.answers:
		if !l.reconciler.registered && (errors.Is(a.err, events.Unauthenticated) || errors.Is(a.err, events.Invalid)) {
			return nil, true, a.err
		}
		if a.err == nil {
			l.pace(a.assignment)
		} else if l.ctx.Err() == nil {
			slog.Warn("the controllers did not accept a call", "error", a.err)
		}
		l.reconciler.Answered(a.assignment, a.err, time.Since(l.began))
	}
	return nil, true, nil
}

// SetFaulty tells the cluster which GPUs are faulty. Any goroutine may call it.
func (l *Link) SetFaulty(mask uint64) { l.change(func() { l.reconciler.SetFaulty(mask) }) }

// SetUnhealthy tells the cluster why the node is unfit, or with "" that it is well. Any goroutine may call it.
func (l *Link) SetUnhealthy(reason string) { l.change(func() { l.reconciler.SetUnhealthy(reason) }) }

func (l *Link) change(do func()) {
	select {
	case l.changes <- do:
	case <-l.ctx.Done():
	}
}

// pace spreads the reconnections of a large cluster, well within its heartbeat timeout.
func (l *Link) pace(assignment *events.Assignment) {
	l.conn.SetJitter(min(time.Duration(assignment.ClusterSize)*time.Millisecond, 2*assignment.Interval))
}
