package scheduler

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// ruleNames is in the order of state.Rules.
var ruleNames = []string{"label", "match", "required", "avoid", "down", "held", "spread", "place_count", "preferred", "container_limit", "resources", "reserved"}

func ruleName(rule state.Rules) string { return ruleNames[bits.TrailingZeros16(uint16(rule))] }

// explainer judges every node for one waiter, with the rules that place it.
type explainer struct {
	want
	view    *state.State
	catalog resources.Catalog
}

// verdict is what keeps the waiter off one node.
type verdict struct {
	id     events.NodeID
	node   state.Node
	free   resources.Vector // for an inactive node, what it would have if it came back
	broken state.Rules
}

// Explain says what keeps a waiting request off each node, and what would change that.
func Explain(view *state.State, id events.RequestID) events.Wait {
	e := explainer{newWant(view, id), view, view.Config.Catalog}
	e.count = max(e.count, 1) // a throttled request still has nodes to judge
	wait := events.Wait{
		Count: e.request.Want, Resources: e.catalog.Name(e.shape.Size), Nodes: view.NodeCount(),
		Millis: (view.Stamp.Now - view.Requests.Get(id).Since).Milliseconds(),
	}
	wait.Held = e.held(&wait)
	removed := make([][]verdict, len(ruleNames))
	var all, available []verdict
	for id, node := range view.Nodes(0) {
		v := e.judge(id, node)
		if v.broken == 0 {
			available = append(available, v)
			continue
		}
		first := bits.TrailingZeros16(uint16(v.broken))
		removed[first], all = append(removed[first], v), append(all, v)
	}
	for i, verdicts := range removed {
		if len(verdicts) > 0 {
			wait.Blockers = append(wait.Blockers, e.blocker(1<<i, verdicts))
		}
	}
	wait.Available, wait.Notes = len(available), e.notes()
	switch {
	case wait.Nodes == 0:
		wait.Blockers = append(wait.Blockers, events.Blocker{Rule: "no_nodes", Detail: "no node has registered"})
		wait.Fixes = append(wait.Fixes, events.Fix{Rules: []string{"no_nodes"}, Detail: "start a node agent"})
	case e.shape.Gang && e.gangShort(&wait, available):
		wait.Available = 0
	case wait.Available == 0:
		wait.Fixes = append(wait.Fixes, e.fixes(all)...)
	}
	return wait
}

func (e explainer) judge(id events.NodeID, node state.Node) verdict {
	room := e.view.RoomIfOpen(id)
	_, spaced := e.spacing.Allows(&node)
	v := verdict{id, node, room.Free, e.view.Breaks(e.shape, e.avoided, &node) | spaced}
	switch {
	case !node.Active(), node.Draining():
		v.broken |= state.RuleDown
	case !node.Open():
		v.broken |= state.RuleHeld
	case room.Slots == 0:
		v.broken |= state.RuleSlots
	}
	if !e.shape.Size.Fits(&v.free) {
		v.broken |= state.RuleRoom
	} else if spare := e.view.Spare(id, v.free, e.id); !e.shape.Size.Fits(&spare) {
		v.broken |= state.RuleReserved
	}
	if !e.inReach(&node) {
		v.broken |= state.RulePrefer
	}
	return v
}

// holder returns the first reservation on a node, and whose it is.
func (e explainer) holder(node events.NodeID) (state.Reservation, events.AppID) {
	held := e.view.ReservationsOn(node)[0]
	return held, e.view.Requests.Get(held.Request).App
}

func (e explainer) blocker(rule state.Rules, removed []verdict) events.Blocker {
	b := events.Blocker{Rule: ruleName(rule), Removed: len(removed)}
	switch rule {
	case state.RuleLabel:
		b.Detail = e.labelDetail()
	case state.RuleMatch:
		b.Detail = "attributes do not match " + list(e.shape.Match, events.Match.String)
	case state.RuleRequire:
		b.Detail = "outside the required places: " + list(e.shape.Require, e.describePlace)
	case state.RuleAvoid:
		b.Detail = "avoided: " + list(slices.Concat(e.shape.Avoid, e.avoided.Names()), strings.Clone)
	case state.RuleDown:
		b.Detail = "not active: " + list(removed, func(v verdict) string { return fmt.Sprintf("%s is %s", v.node.Name, v.node.Shown()) })
	case state.RuleHeld:
		b.Detail = "missing heartbeats, or resting after a failed start: " + list(removed, func(v verdict) string { return v.node.Name })
	case state.RuleSpread:
		b.Detail = fmt.Sprintf("one container per %s, and it has one there", e.shape.Spread)
	case state.RulePlaceCount:
		b.Detail = "the required place has its count of containers"
	case state.RulePrefer:
		b.Detail = fmt.Sprintf("not among the preferred places (%s), which widen in %v", list(e.shape.Prefer, e.describePlace), e.untilWider())
	case state.RuleSlots:
		b.Detail = fmt.Sprintf("at the limit of %d containers on a node", events.MaxContainersPerNode)
	case state.RuleRoom:
		b.Short, b.Detail = e.shortfalls(removed)
		if faulty := slices.DeleteFunc(slices.Clone(removed), func(v verdict) bool { return v.node.Faulty == 0 }); len(faulty) > 0 && e.shape.Size[resources.GPU] > 0 {
			b.Detail += "; faulty GPUs: " + list(faulty, func(v verdict) string { return fmt.Sprint(v.node.Name, " ", events.DeviceList(v.node.Faulty)) })
		}
	case state.RuleReserved:
		b.Detail = "reserved: " + list(removed, func(v verdict) string {
			_, app := e.holder(v.id)
			return fmt.Sprintf("%s for application %d", v.node.Name, app)
		})
	}
	return b
}

func (e explainer) untilWider() time.Duration {
	return (e.reach.widens - e.view.Stamp.Now).Round(time.Millisecond)
}

func (e explainer) labelDetail() string {
	switch _, exists := e.view.PartitionNamed(e.shape.Label); {
	case !exists:
		return fmt.Sprintf("label %s has been removed", e.shape.Label)
	case e.shape.Label != "":
		return "without label " + e.shape.Label
	case e.shape.Master:
		return "with a label, which a master must ask for"
	}
	return "with an exclusive label, which the request does not ask for"
}

func (e explainer) describePlace(place events.Place) string {
	if !place.IsRack() && len(e.view.NodesAt(place.Name)) == 0 {
		return place.Name + " (not registered)"
	}
	return place.Name
}

func (e explainer) shortfalls(verdicts []verdict) (short []events.Shortfall, detail string) {
	var details []string
	for slot, t := range e.catalog {
		need, nodes, closest := e.shape.Size[slot], 0, &verdicts[0]
		for i := range verdicts {
			if v := &verdicts[i]; need > max(v.free[slot], 0) {
				if nodes++; nodes == 1 || v.free[slot] > closest.free[slot] {
					closest = v
				}
			}
		}
		if nodes == 0 {
			continue
		}
		var by resources.Vector
		by[slot] = need - closest.free[slot]
		short = append(short, events.Shortfall{Type: t.Name, Nodes: nodes, By: e.catalog.Name(by)})
		details = append(details, fmt.Sprintf("%s on %d, by at least %s (needs %s; %s has %s free)", t.Name, nodes,
			t.Unit.Brief(by[slot]), t.Unit.Brief(need), closest.node.Name, t.Unit.Brief(max(closest.free[slot], 0))))
	}
	return short, "short of " + strings.Join(details, "; of ")
}

// list joins the first few items.
func list[T any](items []T, describe func(T) string) string {
	const shown = 5
	var parts []string
	for _, item := range items[:min(len(items), shown)] {
		parts = append(parts, describe(item))
	}
	if len(items) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-shown))
	}
	return events.Clip(strings.Join(parts, ", "))
}
