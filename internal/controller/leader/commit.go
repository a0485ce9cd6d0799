package leader

import (
	"errors"
	"log/slog"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

const (
	// callBytes is the part of an entry that is left for verdicts and commands.
	callBytes   = events.MaxEntryBytes - scheduler.MaxPlanBytes - 2*events.MaxMessage
	maxVerdicts = 2000 // in one entry; the next sweep finds the rest
)

// answer is owed to a caller once the entry with its command has committed.
type answer struct {
	call    events.Incoming
	receipt events.Receipt
	err     error
}

// Propose returns the next entry: whatever commands wait, and the placements
// that follow from them. It returns nil if there is nothing to commit or an
// entry is in flight. Committed must follow each entry.
func (l *Leader) Propose(now events.Stamp) []byte {
	if l.proposed {
		return nil
	}
	_, due := l.view.Due(now.Now)
	var verdicts []events.Body
	if l.liveness.sweepDue() {
		verdicts = l.liveness.verdicts(l.view)
	}
	if l.queue.Empty() && len(verdicts) == 0 && !due && !l.replan && now.Now < l.Wake() {
		return nil
	}
	t := newTrial(l.view, now)
	for _, verdict := range verdicts[:min(len(verdicts), maxVerdicts)] {
		// A verdict is stale if an earlier one has ended its application.
		if err := t.decide(verdict); err != nil && !errors.Is(err, events.Stale) {
			slog.Error("the FSM refused a verdict", "error", err)
			l.Faults++
		}
	}
	l.takeCommands(t)
	l.place(t)
	l.review(t, now.Now)
	if len(t.events) == 0 && !due {
		l.answer()
		return nil
	}
	l.proposed = true
	return t.entry()
}

func (l *Leader) takeCommands(t *trial) {
	for !l.queue.Empty() {
		call := l.queue.Peek()
		event := events.Event{From: call.From, Ticket: call.Ticket, What: call.What}
		encoded := event.Encode()
		if t.size > 0 && t.size+len(encoded) > callBytes {
			return
		}
		l.queue.Pop()
		receipt, err := tryCommand(t, event, encoded)
		l.owed = append(l.owed, answer{call, receipt, err})
	}
}

func tryCommand(t *trial, event events.Event, encoded []byte) (events.Receipt, error) {
	if len(encoded) > callBytes {
		return events.Receipt{}, events.TooLargeMessage(len(encoded), events.MaxCallBytes)
	}
	if event.Ticket == (events.Ticket{}) {
		return t.try(event, encoded)
	}
	if session, repeat := t.Recall(event); repeat {
		if session.Refusal != nil {
			return events.Receipt{}, session.Refusal
		}
		return session.Receipt, nil
	}
	receipt, refusal := t.try(event, encoded)
	if refusal != nil {
		event.What.Body = &events.Refused{Refusal: *events.AsRefusal(refusal)}
		if _, err := t.try(event, event.Encode()); err != nil {
			return receipt, err
		}
	}
	return receipt, refusal
}

// Committed takes the view that the entry in flight gave, and tells everyone
// whom it concerns.
func (l *Leader) Committed(view *state.State) {
	old := l.view
	l.view, l.proposed = view, false
	told := l.answer()
	l.pushChanged(old, told)
	for id := range view.Apps.Changed(&old.Apps) {
		l.liveness.trackApp(id, view.Apps.Get(id))
		l.releaseApp(id)
	}
}

// answer sends what is owed, and returns the nodes that got their assignment that way.
func (l *Leader) answer() (told map[events.NodeID]bool) {
	told = map[events.NodeID]bool{}
	for _, a := range l.owed {
		var result any = a.receipt
		switch body := a.call.What.Body.(type) {
		case *events.Update:
			if a.err == nil && l.view.Apps.Get(a.receipt.App) != nil {
				l.liveness.heardMaster(a.receipt.App)
				notices := report.Notices(l.view, a.receipt.App, body.Ack)
				notices.Notes = a.receipt.Notes
				result = notices
			}
		case *events.Enrol:
			result = fsm.Enrolled(l.view, body)
		case *events.Register, *events.Report:
			if a.err == nil {
				node := l.view.NodeNamed(a.call.From.Name)
				result, told[node] = l.assignment(node), true
				l.liveness.heardNode(node)
			}
		}
		l.reply(a.call, result, a.err)
	}
	l.owed = nil
	return told
}
