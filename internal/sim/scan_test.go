package sim_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// onPlans passes on each plan that the leader made, with the view that it was made from.
func onPlans(w *workload, check func(view *state.State, plan []events.Placement)) {
	before := w.View()
	w.OnCommit = func(data []byte, after *state.State) {
		check(planOf(before, must(events.DecodeEntry(data))))
		before = after
	}
}

func planOf(before *state.State, entry *events.Entry) (view *state.State, plan []events.Placement) {
	machine := fsm.Begin(before, entry.Stamp)
	for _, event := range entry.Events {
		switch body := event.What.Body.(type) {
		case *events.Placement:
			plan = append(plan, *body)
		case *events.Reserve: // it follows the plan
		default:
			must(machine.Apply(event))
		}
	}
	return machine.View(), plan
}

func TestTheIndexPicksWhatAPlainScanPicks(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, w *workload) {
		placed := 0
		onPlans(w, func(view *state.State, plan []events.Placement) {
			if want := newScanner(view).plan(); !reflect.DeepEqual(plan, want) {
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
		onPlans(w, func(view *state.State, _ []events.Placement) { views = append(views, view) })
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

func TestNoContainerBreaksARequirement(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, w *workload) {
		onPlans(w, func(view *state.State, plan []events.Placement) {
			if err := newScanner(view).judge(plan); err != nil {
				t.Fatal(err)
			}
		})
		w.run(200)
	})
}

func TestTheFSMRefusesExactlyThePlacementsThatBreakARequirement(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, w *workload) {
		onPlans(w, func(view *state.State, _ []events.Placement) {
			scanned := newScanner(view)
			for _, id := range scanned.waiting() {
				if view.NodeCount() == 0 {
					return
				}
				node := events.NodeID(1 + w.IntN(view.NodeCount()))
				request := view.Requests.Get(id)
				if request.Shape.Gang || request.Shape.Size[resources.GPU] > 0 {
					continue
				}
				_, err := fsm.Resume(view).Apply(events.Decide(&events.Placement{Request: id, Nodes: []events.NodeID{node}}))
				if may := scanned.may(id, node) && scanned.headroom(id) > 0; may != (err == nil) {
					t.Fatalf("at entry %d, request %d may use node %d: %v; the FSM says %v", view.Index, id, node, may, err)
				}
			}
		})
		w.run(100)
	})
}

func TestAnExplanationAgreesWithThePlanAndAccountsForEveryNode(t *testing.T) {
	forSeeds(t, 15, func(t *testing.T, w *workload) {
		onPlans(w, func(view *state.State, plan []events.Placement) {
			scanned := newScanner(view)
			for _, id := range scanned.waiting() {
				wait, alone := scheduler.Explain(view, id), newScanner(view)
				count := alone.wants(id)
				starts := len(alone.place(id, count, false))+len(alone.place(id, count, true)) > 0
				if request := view.Requests.Get(id); request.Shape.Gang && len(request.Shape.Prefer)+len(request.Shape.Require) > 0 {
					continue // which members fit depends on the order in which places are tried
				}
				if starts != (wait.Available > 0) || starts && !wait.Held && plan == nil {
					t.Fatalf("at entry %d request %d starts: %v; the explanation is %+v", view.Index, id, starts, wait)
				}
				nodes := wait.Available
				for _, blocker := range wait.Blockers {
					nodes += blocker.Removed
				}
				if nodes != view.NodeCount() || wait.Available == 0 && len(wait.Fixes) == 0 {
					t.Fatalf("at entry %d the explanation is incomplete: %+v", view.Index, wait)
				}
				for _, fix := range wait.Fixes {
					for _, amount := range fix.Resources {
						free := view.Room(view.NodeNamed(fix.Node)).Free
						if slot := view.Config.Catalog.Slot(amount.Name); !slices.Contains(fix.Rules, "down") && !slices.Contains(fix.Rules, "held") && amount.Amount > free[slot] {
							t.Fatalf("at entry %d the fix %+v does not fit in %v", view.Index, fix, free)
						}
					}
				}
			}
		})
		w.run(80)
	})
}
