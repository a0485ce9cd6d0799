package formats

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// describe writes a whole state as text, a line for each record. It owes
// nothing to the snapshot's encoder, and leaves out zeros, so that a new field changes nothing.
func describe(view *state.State) (text string) {
	for name, records := range collections(view) {
		for _, record := range records {
			text += name + " " + record + "\n"
		}
	}
	return text
}

// collections finds them by reflection, so that none can be forgotten.
func collections(view *state.State) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for field, value := range reflect.ValueOf(view).Elem().Fields() {
			var records []string
			if all := reflect.NewAt(field.Type, value.Addr().UnsafePointer()).MethodByName("All"); !all.IsValid() {
				records = parts(value)
			} else if items := all.Call(nil)[0]; items.Type().CanSeq2() {
				for id, item := range items.Seq2() {
					records = append(records, show(id)+" "+show(item))
				}
			} else {
				for item := range items.Seq() {
					records = append(records, show(item))
				}
			}
			if !yield(field.Name, records) {
				return
			}
		}
	}
}

func show(v reflect.Value) string {
	switch kind := v.Kind(); {
	case v.IsZero():
		return ""
	case kind == reflect.Pointer:
		return "&" + show(v.Elem())
	case kind == reflect.String:
		return fmt.Sprintf("%q", v.String())
	case kind == reflect.Bool:
		return "true"
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	}
	if all := parts(v); len(all) > 0 {
		return "{" + strings.Join(all, " ") + "}"
	}
	return ""
}

func parts(v reflect.Value) (all []string) {
	if v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			if text := show(value); text != "" {
				all = append(all, field.Name+":"+text)
			}
		}
		return all
	}
	for key, value := range v.Seq2() {
		if text := show(value); text != "" || v.Kind() != reflect.Array {
			all = append(all, fmt.Sprint(key, ":", text))
		}
	}
	if v.Kind() == reflect.Map {
		slices.Sort(all)
	}
	return all
}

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
