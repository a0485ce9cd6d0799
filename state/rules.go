package state

import (
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/events"
)

// Rules is a set of reasons why a node cannot take a container. The FSM, the
// scheduler and its explanations all get them from this file.
type Rules uint16

// The rules, in the order in which explanations apply them.
const (
	RuleLabel Rules = 1 << iota
	RuleMatch
	RuleRequire
	RuleAvoid
	RuleDown
	RuleHeld
	RuleSpread
	RulePlaceCount
	RulePrefer
	RuleSlots
	RuleRoom
	RuleReserved
)

// Avoided is a sorted list of nodes, hosts and racks.
type Avoided []string

// Names returns the list, which the caller must not change.
func (a *Avoided) Names() []string {
	if a == nil {
		return nil
	}
	return *a
}

// Places returns the names that a place can use for this node.
func (n *Node) Places() []string {
	if host := events.Host(n.Name); host != n.Name {
		return []string{n.Name, host, n.Agent.Rack}
	}
	return []string{n.Name, n.Agent.Rack}
}

// in also takes a rack without its slash, since avoiding too much is the safe mistake.
func (n *Node) in(avoided []string) bool {
	return len(avoided) > 0 && slices.ContainsFunc(append(n.Places(), n.Agent.Rack[1:]), func(name string) bool {
		_, found := slices.BinarySearch(avoided, name)
		return found
	})
}

// Matches reports whether the node's attributes pass a match.
func (n *Node) Matches(match events.Match) bool {
	return slices.Contains(match.OneOf, n.Attributes.Map()[match.Key])
}

// Borrows reports whether a shape may use the idle nodes of shared labels.
func (s *Shape) Borrows() bool { return s.Label == "" && !s.Master }

// Serves reports whether a partition's nodes may take a shape.
func (p *Partition) Serves(shape *Shape) bool {
	return p.Label == shape.Label || p.Shared && shape.Borrows()
}

// Breaks returns the rules that keep a shape off a node, whatever runs there.
func (s *State) Breaks(shape *Shape, avoided *Avoided, node *Node) (broken Rules) {
	if !s.partitions.Get(node.Partition).Serves(shape) {
		broken |= RuleLabel
	}
	for _, match := range shape.Match {
		if !node.Matches(match) {
			broken |= RuleMatch
		}
	}
	if len(shape.Require) > 0 && Tally(nil).Room(shape.Require, node) == 0 {
		broken |= RuleRequire
	}
	if node.in(shape.Avoid) || node.in(avoided.Names()) {
		broken |= RuleAvoid
	}
	return broken
}

// Unbounded is the room where nothing limits it.
const Unbounded = math.MaxInt32

// Tally counts a request's live containers by node, host and rack.
type Tally map[string]int

// Room returns how many more containers some sorted places take on a node.
func (t Tally) Room(places []events.Place, node *Node) (room int) {
	for _, name := range node.Places() {
		i, found := slices.BinarySearchFunc(places, name, func(p events.Place, name string) int { return strings.Compare(p.Name, name) })
		switch {
		case !found:
		case places[i].Count == 0:
			return Unbounded
		default:
			room = max(room, places[i].Count-t[name])
		}
	}
	return room
}

// Spacing applies the rules that depend on where a request's containers are.
type Spacing struct {
	Tally // nil if no rule does
	where *events.Where
}

// Spaced reports whether a shape has rules that depend on where its containers are.
func (s *Shape) Spaced() bool {
	counted := func(p events.Place) bool { return p.Count > 0 }
	return s.Spread != "" || slices.ContainsFunc(s.Require, counted) || slices.ContainsFunc(s.Prefer, counted)
}

// Spacing counts a request's live containers, if its rules need that.
func (s *State) Spacing(request *Request) Spacing {
	spacing := Spacing{where: &request.Shape.Where}
	if request.Shape.Spaced() {
		spacing.Tally = Tally{}
		for _, c := range s.Walk(request.Live, ByRequest) {
			spacing.Add(s.nodes.Get(c.Node), 1)
		}
	}
	return spacing
}

// Add counts more containers on a node.
func (p Spacing) Add(node *Node, count int) {
	if p.Tally != nil {
		for _, name := range node.Places() {
			p.Tally[name] += count
		}
	}
}

// Allows returns how many more containers a node may take, and if none, why.
func (p Spacing) Allows(node *Node) (allowed int, broken Rules) {
	allowed = Unbounded
	if p.Tally == nil {
		return allowed, 0
	}
	if p.where.Spread != "" {
		domain := events.Host(node.Name)
		if p.where.Spread == events.OnePerRack {
			domain = node.Agent.Rack
		}
		if allowed = max(1-p.Tally[domain], 0); allowed == 0 {
			broken |= RuleSpread
		}
	}
	if Tally(nil).Room(p.where.Require, node) > 0 {
		room := p.Room(p.where.Require, node)
		if allowed = min(allowed, room); room == 0 {
			broken |= RulePlaceCount
		}
	}
	return allowed, broken
}
