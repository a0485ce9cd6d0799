// Package whatif reasons from a cluster's history: whether its decisions can be
// made again, what a change would have done, and where a wait went.
package whatif

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/state"
)

// maxListed bounds the differences that are described. All are counted.
const maxListed = 100

// Replayed is what a replay compared, and what it found.
type Replayed struct {
	Entries      int          `json:"entries"`
	Placements   int          `json:"placements"`
	Containers   int          `json:"containers"`
	Reservations int          `json:"reservations"`
	FirstIndex   uint64       `json:"first_index"`
	LastIndex    uint64       `json:"last_index"`
	Hash         string       `json:"state_hash"`
	Gaps         []Gap        `json:"gaps"`
	Differing    int          `json:"differing_entries"`
	Differences  []Difference `json:"differences"`
}

// Gap is a run of entries that the history lacks.
type Gap struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Difference is an entry for which the scheduler now decides otherwise.
type Difference struct {
	Index    uint64          `json:"index"`
	Time     events.WallTime `json:"time"`
	Recorded []string        `json:"recorded"`
	Replayed []string        `json:"replayed"`
}

// Replay reruns the scheduler at each step. Each starts from the recorded
// state, so one difference does not cause others.
func Replay(steps iter.Seq2[history.Step, error]) (Replayed, error) {
	r, retracer := Replayed{Gaps: []Gap{}, Differences: []Difference{}}, leader.NewRetracer()
	var last *state.State
	for step, err := range steps {
		if err != nil {
			return r, err
		}
		if last == nil {
			r.FirstIndex = step.Entry.Index
		} else if step.AfterGap {
			r.Gaps = append(r.Gaps, Gap{last.Index + 1, step.Before.Index})
		}
		recorded, again, err := retracer.Retrace(step.Before, step.Entry)
		if err != nil {
			return r, fmt.Errorf("entry %d: %w", step.Entry.Index, err)
		}
		r.compare(step, recorded, again)
		last = step.After
	}
	if last == nil {
		return r, nil
	}
	r.LastIndex, r.Hash = last.Index, last.Hash()
	return r, last.Check()
}

func (r *Replayed) compare(step history.Step, recorded, again []events.Event) {
	r.Entries++
	for _, event := range recorded {
		if placement, ok := event.What.Body.(*events.Placement); ok {
			r.Placements, r.Containers = r.Placements+1, r.Containers+len(placement.Nodes)
		} else {
			r.Reservations++
		}
	}
	same := func(a, b events.Event) bool { return bytes.Equal(a.Encode(), b.Encode()) }
	if slices.EqualFunc(recorded, again, same) {
		return
	}
	for len(recorded) > 0 && len(again) > 0 && same(recorded[0], again[0]) {
		recorded, again = recorded[1:], again[1:]
	}
	if r.Differing++; r.Differing <= maxListed {
		r.Differences = append(r.Differences, Difference{step.Entry.Index, step.Entry.Stamp.Wall, describe(step.After, recorded), describe(step.After, again)})
	}
}

// Next describes what the scheduler would place in a state, were nothing else to happen.
func Next(view *state.State) ([]string, error) {
	_, decisions, err := leader.NewRetracer().Retrace(view, &events.Entry{Stamp: view.Stamp})
	return describe(view, decisions), err
}

func describe(view *state.State, decisions []events.Event) []string {
	whose := func(id events.RequestID) string {
		if request := view.Requests.Get(id); request != nil {
			return fmt.Sprintf("request %d of application %d", id, request.App)
		}
		return fmt.Sprint("request ", id)
	}
	where := func(nodes []events.NodeID, devices []uint64) string {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			if names[i] = view.NodeName(node); len(devices) > 0 {
				names[i] += fmt.Sprint(" GPUs ", events.DeviceList(devices[i]))
			}
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	lines := []string{}
	for _, decision := range decisions {
		switch d := decision.What.Body.(type) {
		case *events.Placement:
			lines = append(lines, fmt.Sprintf("place %s on %s", whose(d.Request), where(d.Nodes, d.Devices)))
		case *events.Reserve:
			lines = append(lines, fmt.Sprintf("reserve %s for %s from %v until %v, preempting %v", where(d.Nodes, nil), whose(d.Request), d.Start, d.Until, d.Victims))
		}
	}
	return lines
}
