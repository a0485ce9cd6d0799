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
var ruleNames = []string{"label", "match", "required", "avoid", "down", "held", "spread", "place_count", "preferred", "container_limit", "resources"}

func ruleName(rule state.Rules) string { return ruleNames[bits.TrailingZeros16(uint16(rule))] }

// explainer judges every node for one waiter, with the rules that place it.
type explainer struct {
	*waiter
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
	e := explainer{newWaiter(view, id), view, view.Config.Catalog}
	wait := events.Wait{
		Count: e.want, Resources: e.catalog.Name(e.shape.Size), Nodes: view.NodeCount(),
		Millis: (view.Stamp.Now - view.Requests.Get(id).Since).Milliseconds(),
	}
	removed := make([][]verdict, len(ruleNames))
	var all []verdict
	for id, node := range view.Nodes(0) {
		v := e.judge(id, node)
		if v.broken == 0 {
			wait.Available++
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
	if wait.Nodes == 0 {
		wait.Blockers = []events.Blocker{{Rule: "no_nodes", Detail: "no node has registered"}}
		wait.Fixes = []events.Fix{{Rules: []string{"no_nodes"}, Detail: "start a node agent"}}
	} else if wait.Available == 0 {
		wait.Fixes = e.fixes(all)
	}
	return wait
}

func (e explainer) judge(id events.NodeID, node state.Node) verdict {
	load := e.view.Load(id)
	_, spaced := e.spacing.Allows(&node)
	v := verdict{id, node, load.Free, e.view.Breaks(e.shape, e.avoided, &node) | spaced}
	switch _, slots := e.view.Room(id); {
	case !node.Active():
		v.broken, v.free = v.broken|state.RuleDown, node.Declared
	case !node.Open():
		v.broken |= state.RuleHeld
	case slots == 0:
		v.broken |= state.RuleSlots
	}
	if !e.shape.Size.Fits(&v.free) {
		v.broken |= state.RuleRoom
	}
	inReach := e.reach.beyond(e.shape.Prefer, e.spacing.Tally, e.want) > 0
	for _, tier := range e.reach.tiers {
		inReach = inReach || e.spacing.Room(tier, &node) > 0
	}
	if !inReach {
		v.broken |= state.RulePrefer
	}
	return v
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
		b.Detail = "not active: " + list(removed, func(v verdict) string { return fmt.Sprintf("%s is %s", v.node.Name, v.node.State) })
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
