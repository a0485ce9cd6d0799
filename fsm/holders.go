package fsm

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// holders tells a request that could never run from one that only has to wait.
// It looks at every node that the cluster knows, active or not, and at the
// sizes that they declared.
type holders struct {
	s     *state.State
	shape *state.Shape
}

// at yields the nodes of a place, or with no name all nodes, in the partitions that pass keep.
func (h holders) at(place events.Place, keep func(*state.Partition) bool) iter.Seq[state.Node] {
	return func(yield func(state.Node) bool) {
		if place.Name != "" && !place.IsRack() {
			for _, id := range h.s.NodesAt(place.Name) {
				if !yield(h.s.Node(id)) {
					return
				}
			}
			return
		}
		for partitionID, partition := range h.s.Partitions() {
			if !keep(&partition) {
				continue
			}
			for id := range h.s.Members(partitionID, place.Name) {
				if !yield(h.s.Node(id)) {
					return
				}
			}
		}
	}
}

// all yields the nodes that the request may use.
func (h holders) all() iter.Seq[state.Node] {
	places := h.shape.Require
	if len(places) == 0 {
		places = []events.Place{{}}
	}
	return func(yield func(state.Node) bool) {
		for _, place := range places {
			for node := range h.at(place, func(p *state.Partition) bool { return p.Serves(h.shape) }) {
				if h.s.Breaks(h.shape, nil, &node) == 0 && !yield(node) {
					return
				}
			}
		}
	}
}

// rulesOut returns the first node of a place if every node there breaks one of
// the given rules. known is false if the place has no nodes.
func (h holders) rulesOut(place events.Place, rules state.Rules) (example *state.Node, known bool) {
	for node := range h.at(place, func(*state.Partition) bool { return true }) {
		if h.s.Breaks(h.shape, nil, &node)&rules == 0 {
			return nil, true
		}
		if example == nil {
			example = new(node)
		}
	}
	return example, example != nil
}

// checkPlaces refuses a request whose own rules leave none of its required
// places, or one of its preferred places.
func (h holders) checkPlaces() error {
	for _, place := range h.shape.Prefer {
		if node, _ := h.rulesOut(place, state.RuleRequire|state.RuleAvoid); node != nil {
			return events.Refuse(events.Invalid, "%s is preferred, but %s", place.Name, h.objection(node, state.RuleRequire|state.RuleAvoid))
		}
	}
	const ownRules = state.RuleLabel | state.RuleMatch | state.RuleAvoid
	var refusal error
	for _, place := range slices.Backward(h.shape.Require) {
		node, _ := h.rulesOut(place, ownRules)
		if node == nil {
			return nil
		}
		refusal = events.Refuse(events.Invalid, "%s is required, but %s", place.Name, h.objection(node, ownRules))
	}
	return refusal
}

func (h holders) objection(node *state.Node, among state.Rules) string {
	broken, label := h.s.Breaks(h.shape, nil, node)&among, h.s.Partition(node.Partition).Label
	switch {
	case broken&state.RuleAvoid != 0:
		return fmt.Sprintf("%s, in rack %s, is avoided", node.Name, node.Agent.Rack)
	case broken&state.RuleRequire != 0:
		return fmt.Sprintf("%s, in rack %s, is in none of the required places", node.Name, node.Agent.Rack)
	case broken&state.RuleMatch != 0:
		return fmt.Sprintf("%s does not match %v", node.Name, h.shape.Match)
	case label == "":
		return fmt.Sprintf("%s does not have label %s", node.Name, h.shape.Label)
	}
	return fmt.Sprintf("%s has label %s; ask for that label", node.Name, label)
}

// checkSize refuses a size that none of the request's nodes could hold, or caps
// it if the cluster is set to. With no such node known yet, it only says so.
func (h holders) checkSize() (note string, err error) {
	size, catalog := &h.shape.Size, h.s.Config.Catalog
	var most resources.Vector
	known := 0
	for node := range h.all() {
		if size.Fits(&node.Declared) {
			return "", nil
		}
		most = resources.Max(most, node.Declared)
		known++
	}
	if place := h.unregistered(); place != "" {
		return fmt.Sprintf("no node of %s has registered; the request waits for one", place), nil
	}
	if known == 0 {
		return fmt.Sprintf("no %s has registered; the request waits for one", h.describe()), nil
	}
	var faults []string
	capped := resources.Min(*size, catalog.Within(most))
	cappable := h.s.Config.CapOverMaximum
	for slot, t := range catalog {
		if size[slot] > most[slot] {
			faults = append(faults, fmt.Sprintf("%s %s is more than any %s has (at most %s)", t.Name, t.Unit.Format(size[slot]), h.describe(), t.Unit.Format(most[slot])))
			cappable = cappable && capped[slot] > 0 // work that asks for a GPU is no use with none
		}
	}
	if faults == nil {
		return "", events.Refuse(events.Invalid, "no %s has all of %v; ask for less of one", h.describe(), catalog.Name(*size))
	}
	for node := range h.all() {
		if cappable && capped.Fits(&node.Declared) {
			*size = capped
			return strings.Join(faults, "; ") + ", and was capped", nil
		}
	}
	return "", events.Refuse(events.Invalid, "%s; ask for less%s", strings.Join(faults, "; "), h.otherLabel())
}

// otherLabel points to a partition that could hold the size, if there is one.
func (h holders) otherLabel() string {
	for node := range h.at(events.Place{}, func(p *state.Partition) bool { return p.Label != "" && !p.Serves(h.shape) }) {
		if h.shape.Size.Fits(&node.Declared) {
			return ", or for label " + h.s.Partition(node.Partition).Label
		}
	}
	return ""
}

// describe names the nodes that the request may use, in the singular.
func (h holders) describe() string {
	text := "node"
	switch {
	case h.shape.Label != "":
		text += " with label " + h.shape.Label
	case h.s.LabelCount() > 0:
		text += " open to unlabelled work"
	}
	if len(h.shape.Match)+len(h.shape.Require)+len(h.shape.Avoid) > 0 {
		text += " that meets the request's rules"
	}
	return text
}

// checkGang refuses a gang that its nodes could not hold all at once, even empty.
func (h holders) checkGang(count int) error {
	if !h.shape.Gang {
		return nil
	}
	spacing, seen := h.s.Spacing(&state.Request{Shape: h.shape}), map[string]bool{}
	members := 0
	for node := range h.all() {
		if allowed, _ := spacing.Allows(&node); !seen[node.Name] {
			room := state.EmptyRoom(&node)
			fit := room.Fill(&h.shape.Size, min(allowed, count-members))
			spacing.Add(&node, fit)
			seen[node.Name], members = true, members+fit
		}
		if members == count {
			return nil
		}
	}
	if len(seen) == 0 || h.unregistered() != "" {
		return nil
	}
	return events.Refuse(events.Invalid, "a gang of %d cannot run: even when empty, the nodes that it may use hold %d of its members", count, members)
}

// unregistered returns a required place that has no node yet, or "".
func (h holders) unregistered() string {
	for _, place := range h.shape.Require {
		if _, registered := h.rulesOut(place, 0); !registered {
			return place.Name
		}
	}
	return ""
}
