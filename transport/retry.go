package transport

import (
	"time"

	"github.com/weft/weft/events"
)

// Signal is something that happens while a call waits for its answer.
type Signal uint8

// The signals.
const (
	TimerFired  Signal = iota
	NobodyLeads        // the bus has no leader to deliver to, or the leader cannot serve yet
	LeaderBusy
	Offline     // there is no connection to send on
	PathChanged // there is a new leader or a new connection
)

// Action is what a caller does next.
type Action struct {
	Send      bool
	Probe     bool          // whether the controller at the other end is frozen
	Reconnect bool          // through another controller; this one may be cut off
	Wait      time.Duration // until TimerFired
}

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	firstSilence = 500 * time.Millisecond
	maxSilence   = 4 * time.Second
	patience     = 2 * time.Second // with one controller that finds no leader
)

// Retry decides when one call is sent again. It does no I/O and reads no clock.
type Retry struct {
	Hold time.Duration // how long the leader may rightly keep the call

	pause, silence time.Duration
	fruitless      time.Duration // spent on this connection without reaching a leader
	unanswered     int           // copies that a leader may have taken
	sent           bool          // and nothing has been heard since
}

// Step returns what to do after a signal. A call begins with PathChanged.
func (r *Retry) Step(signal Signal) Action {
	unheard := signal == TimerFired && r.sent
	r.sent = false
	switch signal {
	case PathChanged:
		r.pause, r.silence, r.fruitless = 0, 0, 0
	case TimerFired:
		if unheard {
			r.fruitless += r.silence / 4 // a leader that is merely slow gets longer
		}
	default:
		r.pause = min(max(2*r.pause, firstPause), longestPause)
		r.unanswered = max(r.unanswered-1, 0)
		if signal == NobodyLeads {
			r.fruitless += r.pause
		}
		return Action{Wait: r.pause}
	}
	if r.fruitless >= patience {
		r.fruitless = 0
		return Action{Reconnect: true, Wait: longestPause}
	}
	r.silence = min(max(2*r.silence, firstSilence), maxSilence)
	r.unanswered++
	r.sent = true
	return Action{Send: true, Probe: unheard, Wait: r.Hold + r.silence}
}

// InDoubt reports whether a copy of the call may have reached a leader.
func (r *Retry) InDoubt() bool { return r.unanswered > 0 }

// SignalFor says which refusals mean "try again".
func SignalFor(refusal *events.Refusal) (signal Signal, retry bool) {
	switch {
	case refusal == nil:
		return 0, false
	case refusal.Code == events.Busy:
		return LeaderBusy, true
	}
	return NobodyLeads, refusal.Code == events.Unavailable
}
