// Package fsm validates events and applies them. It is the only writer of the
// state, and a pure function of it: no I/O, clock, randomness or map order.
//
// Every handler checks first and changes afterwards, so an event that returns
// an error has changed nothing. The FSM checks facts, never whether a choice
// was wise, so a better scheduler does not change what an old log means.
package fsm

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Machine applies the events of one entry.
type Machine struct {
	s     *state.State
	notes []string       // for the sender of the event being applied
	ended []events.AppID // whose dependents have yet to be told
}

// Begin starts the entry that follows a view, and does what has fallen due.
func Begin(view *state.State, stamp events.Stamp) *Machine {
	m := &Machine{s: view.Fork()}
	m.s.Index++
	m.s.Stamp = events.Stamp{Now: max(stamp.Now, view.Stamp.Now), Wall: stamp.Wall}
	if m.s.Index == 1 {
		m.s.Created = stamp.Wall
	}
	m.s.Mix(m.s.Index, uint64(m.s.Stamp.Now))
	m.passDeadlines()
	m.forgetOldest()
	return m
}

// Resume goes on with the entry that a view is of.
func Resume(view *state.State) *Machine { return &Machine{s: view.Fork()} }

// View returns the state so far. Later events do not change it.
func (m *Machine) View() *state.State {
	view := m.s
	m.s = view.Fork()
	return view
}

// Apply applies one event, or returns why not.
func (m *Machine) Apply(event events.Event) (events.Receipt, error) {
	if err := cmp.Or(events.Admit(event.From, event.What.Body), m.s.Trust(event.From)); err != nil {
		return events.Receipt{}, err
	}
	if event.Ticket != (events.Ticket{}) {
		return m.applyOnce(event)
	}
	return m.dispatch(event)
}

func (m *Machine) dispatch(event events.Event) (receipt events.Receipt, err error) {
	m.notes = nil
	switch body := event.What.Body.(type) {
	case *events.Submit:
		receipt.App, err = m.submit(event.From, &body.Job, body.ID)
	case *events.ReserveApp:
		receipt.App = m.reserveApp(event.From)
	case *events.Relay:
		err = m.relay(event.From.Name, body)
	case *events.Kill:
		receipt.App, err = m.kill(event.From, body.App)
	case *events.Rerun:
		receipt.App, err = m.rerunJob(event.From, body.App)
	case *events.Move:
		receipt.App, err = m.move(event.From, body)
	case *events.Update:
		receipt.App, err = m.update(event.From, body)
	case *events.Finish:
		receipt.App, err = m.finish(event.From, body)
	case *events.Configure:
		err = m.configure(&body.Config)
	case *events.AddLabels:
		err = m.addLabels(body.Labels)
	case *events.RemoveLabels:
		err = m.removeLabels(body.Labels)
	case *events.SetLabels:
		err = m.setLabels(body.ByNode)
	case *events.SetAttributes:
		err = m.setAttributes(body)
	case *events.MarkDevices:
		err = m.markDevices(body)
	case *events.Drain:
		err = m.drain(body)
	case *events.Resume:
		err = m.resume(body)
	case *events.Invite:
		err = m.invite(body)
	case *events.Enrol:
		err = m.enrol(body)
	case *events.Revoke:
		err = m.revoke(body)
	case *events.RevokeToken:
		err = m.revokeToken(body.ID)
	case *events.Upgrade:
		err = m.upgrade(body.Version)
	case *events.Register:
		err = m.register(event.From.Name, body)
	case *events.Report:
		err = m.report(event.From.Name, body)
	case *events.Placement:
		err = m.place(body)
	case *events.Reserve:
		err = m.reserve(body)
	case *events.NodeSilent:
		err = m.nodeSilent(body)
	case *events.NodeLost:
		err = m.nodeLost(body.Node)
	case *events.MasterLost:
		err = m.masterLost(body.App)
	default:
		err = events.Refuse(events.Malformed, "%T is not an event", body)
	}
	receipt.Notes = m.notes
	return receipt, err
}

// ErrVoid says that an entry was planned on a state that another entry has
// since replaced. Every replica skips it.
var ErrVoid = errors.New("the entry does not follow the last one applied")

// ApplyEntry returns the state after a committed entry. The leader has tried
// all of it, so any error but ErrVoid means that this replica has diverged.
func ApplyEntry(view *state.State, entry *events.Entry) (*state.State, error) {
	if entry.Index <= view.Index {
		return nil, ErrVoid
	}
	if entry.Index != view.Index+1 {
		return nil, fmt.Errorf("entry %d follows entry %d: the log has a gap", entry.Index, view.Index)
	}
	m := Begin(view, entry.Stamp)
	for i, event := range entry.Events {
		if _, err := m.Apply(event); err != nil {
			return nil, fmt.Errorf("event %d of entry %d was accepted by the leader but not here: %w", i, entry.Index, err)
		}
	}
	if m.s.Chain != entry.Chain {
		return nil, fmt.Errorf("entry %d gives checksum %016x here but %016x on the leader", entry.Index, m.s.Chain, entry.Chain)
	}
	return m.s, nil
}
