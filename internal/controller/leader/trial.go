package leader

import (
	"log/slog"
	"runtime/debug"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/state"
)

// trial tries events on a fork of the state, and keeps those that apply. So
// nothing reaches the log that would fail or crash a replica.
type trial struct {
	*fsm.Machine
	base    *state.State
	stamp   events.Stamp
	events  []events.Event
	encoded []msgpack.RawMessage
	size    int
}

func newTrial(base *state.State, stamp events.Stamp) *trial {
	return &trial{Machine: fsm.Begin(base, stamp), base: base, stamp: stamp}
}

func (t *trial) try(event events.Event, encoded []byte) (receipt events.Receipt, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("an event was refused because applying it panics", "from", event.From, "panic", cause, "stack", string(debug.Stack()))
			err = events.Refuse(events.Internal, "the controller could not apply this: %v", cause)
			t.restart()
		}
	}()
	if receipt, err = t.Apply(event); err == nil {
		t.events, t.encoded = append(t.events, event), append(t.encoded, encoded)
		t.size += len(encoded)
	}
	return receipt, err
}

// restart discards whatever a panic left half done.
func (t *trial) restart() {
	t.Machine = fsm.Begin(t.base, t.stamp)
	for _, event := range t.events {
		if _, err := t.Apply(event); err != nil {
			panic("the FSM is not deterministic: " + err.Error())
		}
	}
}

func (t *trial) decide(body events.Body) error {
	event := events.Decide(body)
	_, err := t.try(event, event.Encode())
	return err
}

func (t *trial) entry() []byte {
	view := t.View()
	return events.EncodeEntry(view.Index, t.stamp, view.Chain, t.encoded)
}
