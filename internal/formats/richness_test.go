package formats

import (
	"reflect"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// expectRich checks that a life has every kind of event, and leaves no collection empty.
func expectRich(t *testing.T, entries []*events.Entry, end *state.State) {
	seen := map[reflect.Type]bool{}
	for _, entry := range entries {
		for _, event := range entry.Events {
			seen[reflect.TypeOf(event.What.Body)] = true
		}
	}
	for body := range events.Bodies() {
		if events.ClassOf(body) != events.Query && !seen[reflect.TypeOf(body)] {
			t.Errorf("no entry has a %T", body)
		}
	}
	for name, records := range collections(end) {
		if len(records) == 0 {
			t.Errorf("State.%s is empty", name)
		}
	}
}

func TestTheTourHasEveryKindOfEventAndFillsEveryCollection(t *testing.T) {
	var entries []*events.Entry
	for _, step := range theTour().steps {
		entries = append(entries, step.Entry)
	}
	expectRich(t, entries, theTour().View())
}
