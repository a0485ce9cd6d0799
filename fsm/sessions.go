package fsm

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// sessionLife is how long an idle session is remembered. Clients stop
// repeating a command well before.
const sessionLife = 2 * events.MaxRetrying

// Recall returns the session of an event that is a repeat or a late copy, with
// the answer that it must get.
func (m *Machine) Recall(event events.Event) (session state.Session, repeat bool) {
	session, found := m.s.Sessions.Get(state.Session{Caller: event.From, ID: event.Ticket.Session})
	if found && event.Ticket.Sequence < session.Sequence {
		session.Refusal = events.Refuse(events.Stale, "the session has moved on from command %d", event.Ticket.Sequence)
	}
	return session, found && event.Ticket.Sequence <= session.Sequence
}

func (m *Machine) applyOnce(event events.Event) (events.Receipt, error) {
	earlier, repeat := m.Recall(event)
	if repeat {
		return events.Receipt{}, events.Refuse(events.Stale, "command %d has been applied already", event.Ticket.Sequence)
	}
	session := state.Session{Caller: event.From, ID: event.Ticket.Session, Sequence: event.Ticket.Sequence, Used: m.s.Stamp.Now}
	if refused, ok := event.What.Body.(*events.Refused); ok {
		session.Refusal = &refused.Refusal
	} else {
		var err error
		if session.Receipt, err = m.dispatch(event); err != nil {
			return events.Receipt{}, err
		}
	}
	if earlier.Sequence == 0 {
		m.watchSession(session)
	}
	m.s.Sessions.Put(session)
	m.s.Mix(session.ID, session.Sequence, uint64(session.Receipt.App))
	return session.Receipt, nil
}

func (m *Machine) watchSession(session state.Session) {
	// Whole minutes let one entry sweep many sessions.
	at := (session.Used + sessionLife).Truncate(time.Minute) + time.Minute
	m.s.Deadlines.Put(state.Deadline{At: at, Kind: state.SessionIdles, ID: session.ID, Caller: session.Caller})
}

func (m *Machine) forgetIfIdle(caller events.Identity, id uint64) {
	session, _ := m.s.Sessions.Get(state.Session{Caller: caller, ID: id})
	if m.s.Stamp.Now-session.Used < sessionLife {
		m.watchSession(session)
	} else {
		m.s.Sessions.Delete(session)
	}
}
