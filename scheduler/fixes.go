package scheduler

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

const maxFixes = 3

// passing is the rules that time alone may lift, and so the cheapest to overcome.
const passing = state.RulePrefer | state.RuleHeld | state.RuleRoom | state.RuleSlots | state.RuleReserved

// fixes offers the closest node for each of the smallest sets of broken rules.
func (e explainer) fixes(verdicts []verdict) (fixes []events.Fix) {
	type ranked struct {
		*verdict
		rules, lasting int
		gap            int64
	}
	ranking := make([]ranked, len(verdicts))
	for i := range verdicts {
		v := &verdicts[i]
		ranking[i] = ranked{v, bits.OnesCount16(uint16(v.broken)), bits.OnesCount16(uint16(v.broken &^ passing)), gap(&e.shape.Size, &v.free)}
	}
	slices.SortStableFunc(ranking, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.rules, b.rules), cmp.Compare(a.lasting, b.lasting), cmp.Compare(a.gap, b.gap))
	})
	var offered []state.Rules
	for _, r := range ranking {
		// A fix that includes an earlier one is no alternative to it.
		if len(fixes) < maxFixes && !slices.ContainsFunc(offered, func(o state.Rules) bool { return r.broken&o == o }) {
			offered, fixes = append(offered, r.broken), append(fixes, e.fix(r.verdict))
		}
	}
	return fixes
}

// gap sums, in thousandths of each amount asked for, what a node lacks.
func gap(size, room *resources.Vector) (gap int64) {
	for slot, need := range size {
		if free := max(room[slot], 0); need > free {
			high, low := bits.Mul64(uint64(need-free), 1000)
			share, _ := bits.Div64(high, low, uint64(need))
			gap += int64(share) + 1
		}
	}
	return gap
}

func (e explainer) fix(v *verdict) events.Fix {
	fix := events.Fix{Node: v.node.Name}
	var steps []string
	for left := v.broken; left != 0; left &= left - 1 {
		rule := left & -left
		fix.Rules, steps = append(fix.Rules, ruleName(rule)), append(steps, e.step(rule, v))
	}
	if smaller, possible := e.shrunk(v); possible && v.broken&state.RuleRoom != 0 {
		fix.Resources = e.catalog.Name(smaller)
	}
	fix.Detail = fmt.Sprintf("%s, and it starts on %s", strings.Join(steps, "; "), v.node.Name)
	return fix
}

func (e explainer) step(rule state.Rules, v *verdict) string {
	name := v.node.Name
	switch label := e.view.Partition(v.node.Partition).Label; rule {
	case state.RuleLabel:
		if label == "" {
			return "ask for no label"
		}
		return "ask for label " + label
	case state.RuleMatch:
		return "drop the match on " + list(e.unmatched(&v.node), func(m events.Match) string { return m.Key })
	case state.RuleRequire:
		return "add " + name + " to the required places"
	case state.RuleAvoid:
		return "stop avoiding " + name
	case state.RuleDown:
		return "bring " + name + " back"
	case state.RuleHeld:
		return "wait for " + name + " to recover"
	case state.RuleSpread:
		return "drop the spread, or wait for one of its containers to end"
	case state.RulePlaceCount:
		return "raise the place's count"
	case state.RulePrefer:
		return "wait out the locality delay, or set it to 0"
	case state.RuleSlots:
		return "wait for a container to end on " + name
	case state.RuleReserved:
		held, app := e.holder(v.id)
		if left := held.Start - e.view.Stamp.Now; held.Start != state.Never && left >= time.Second {
			return fmt.Sprintf("set a time limit under %v, so that it cannot delay application %d", left.Truncate(time.Second), app)
		}
		return fmt.Sprintf("wait for application %d to take its room", app)
	}
	return e.roomStep(v)
}

func (e explainer) unmatched(node *state.Node) []events.Match {
	return slices.DeleteFunc(slices.Clone(e.shape.Match), node.Matches)
}

// shrunk returns the largest part of the size that fits a node. That is not
// possible if none of some type would be left.
func (e explainer) shrunk(v *verdict) (size resources.Vector, possible bool) {
	size = resources.Min(e.shape.Size, e.catalog.Within(v.free))
	for slot, need := range e.shape.Size {
		if need > 0 && size[slot] <= 0 {
			return size, false
		}
	}
	return size, true
}

func (e explainer) roomStep(v *verdict) string {
	smaller, possible := e.shrunk(v)
	var less []string
	var missing resources.Vector
	for slot, t := range e.catalog {
		if need := e.shape.Size[slot]; need > max(v.free[slot], 0) {
			less, missing[slot] = append(less, t.Name+"="+t.Unit.Format(smaller[slot])), need-v.free[slot]
		}
	}
	other := fmt.Sprintf("give %s %v more", v.node.Name, e.catalog.Name(missing))
	if e.shape.Size.Fits(&v.node.Declared) {
		other = fmt.Sprintf("wait until %v more is free (held by application %s)", e.catalog.Name(missing), list(e.holders(v.id), strconv.Itoa))
	}
	if possible {
		return fmt.Sprintf("ask for %s, or %s", strings.Join(less, ","), other)
	}
	return other
}

func (e explainer) holders(node events.NodeID) (apps []int) {
	for _, c := range e.view.Walk(e.view.Load(node).Live, state.ByNode) {
		apps = append(apps, int(e.view.Requests.Get(c.Request).App))
	}
	slices.Sort(apps)
	return slices.Compact(apps)
}
