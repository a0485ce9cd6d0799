package sim_test

import (
	"cmp"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// scan is the placement policy written plainly: no index, classes or parking.
func scan(view *state.State) (plan []events.Place) {
	var waiting []events.RequestID
	for id, request := range view.Requests.All() {
		if request.Want > 0 {
			waiting = append(waiting, id)
		}
	}
	slices.SortStableFunc(waiting, func(a, b events.RequestID) int {
		x, y := view.Requests.Get(a), view.Requests.Get(b)
		return cmp.Or(cmp.Compare(x.App, y.App), cmp.Compare(y.Shape.Priority, x.Shape.Priority))
	})
	free := make([]resources.Vector, view.NodeCount()+1)
	for id := range view.Nodes(0) {
		free[id] = view.Load(id).Free
	}
	for _, id := range waiting {
		request, place := view.Requests.Get(id), events.Place{Request: id}
		for node, info := range view.Nodes(0) {
			for info.Open() && len(place.Nodes) < request.Want && request.Shape.Size.Fits(&free[node]) {
				free[node].Sub(&request.Shape.Size)
				place.Nodes = append(place.Nodes, node)
			}
		}
		if len(place.Nodes) > 0 {
			plan = append(plan, place)
		}
	}
	return plan
}

// onPlans passes on each plan that the leader made, with the view that it was made from.
func onPlans(w *workload, check func(view *state.State, plan []events.Place)) {
	before := w.View()
	w.OnCommit = func(data []byte, after *state.State) {
		entry := must(events.DecodeEntry(data))
		machine := fsm.Begin(before, entry.Stamp)
		var plan []events.Place
		for _, event := range entry.Events {
			if place, ok := event.What.Body.(*events.Place); ok {
				plan = append(plan, *place)
			} else {
				must(machine.Apply(event))
			}
		}
		check(machine.View(), plan)
		before = after
	}
}

func TestTheIndexPicksWhatAPlainScanPicks(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, w *workload) {
		placed := 0
		onPlans(w, func(view *state.State, plan []events.Place) {
			if want := scan(view); !reflect.DeepEqual(plan, want) {
				t.Fatalf("entry %d placed\n%v\nbut a scan places\n%v", view.Index, plan, want)
			}
			placed += len(plan)
		})
		w.run(200)
		if placed == 0 {
			t.Fatal("the workload placed nothing")
		}
	})
}

func TestWhatASchedulerHasSeenDoesNotChangeItsPlan(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, w *workload) {
		var views []*state.State
		onPlans(w, func(view *state.State, _ []events.Place) { views = append(views, view) })
		w.run(150)
		used := scheduler.New()
		for range 200 {
			view := oneOf(w, views...)
			if got, want := used.Plan(view), scheduler.New().Plan(view); !reflect.DeepEqual(got, want) {
				t.Fatalf("at entry %d a used scheduler places\n%v\nbut a new one places\n%v", view.Index, got, want)
			}
		}
	})
}
