package leader

import (
	"maps"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// The state remembers a session for an hour, so the pace at which a caller opens them bounds its memory.
const (
	sessionInterval = 10 * time.Millisecond
	sessionBurst    = 20_000
)

// sessionPace has, for each caller, the time by which it will have earned the sessions that it has opened.
type sessionPace struct {
	paid      map[events.Identity]time.Duration
	nextSweep time.Duration
}

// allows counts the session of a command, if it is a new one.
func (p *sessionPace) allows(view *state.State, call events.Incoming, now time.Duration) bool {
	if _, known := view.Sessions.Get(state.Session{Caller: call.From, ID: call.Ticket.Session}); known || call.Ticket.Session == 0 {
		return true
	}
	if now >= p.nextSweep {
		maps.DeleteFunc(p.paid, func(_ events.Identity, paid time.Duration) bool { return paid <= now })
		p.nextSweep = now + time.Minute
	}
	paid := max(p.paid[call.From], now) + sessionInterval
	if paid-now > sessionBurst*sessionInterval {
		return false
	}
	p.paid[call.From] = paid
	return true
}
