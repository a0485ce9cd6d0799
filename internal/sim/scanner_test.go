package sim_test

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// scanner is the placement policy written plainly, one container at a time. It
// shares no rule, index, class or parking with the scheduler, so it can judge it.
type scanner struct {
	*state.State
	nodes  []state.Node
	free   []resources.Vector
	live   map[events.RequestID][]events.NodeID
	placed map[events.RequestID]int
}

func newScanner(view *state.State) *scanner {
	s := &scanner{view, make([]state.Node, view.NodeCount()+1), make([]resources.Vector, view.NodeCount()+1), map[events.RequestID][]events.NodeID{}, map[events.RequestID]int{}}
	for id, node := range view.Nodes(0) {
		s.nodes[id], s.free[id] = node, view.Load(id).Free
	}
	return s
}

func (s *scanner) waiting() (ids []events.RequestID) {
	for id, request := range s.Requests.All() {
		if request.Want > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b events.RequestID) int {
		x, y := s.Requests.Get(a), s.Requests.Get(b)
		return cmp.Or(cmp.Compare(x.App, y.App), cmp.Compare(y.Shape.Priority, x.Shape.Priority))
	})
	return ids
}

func (s *scanner) plan() (plan []events.Placement) {
	for _, borrowing := range []bool{false, true} {
		for _, id := range s.waiting() {
			if nodes := s.place(id, borrowing); nodes != nil {
				plan = append(plan, events.Placement{Request: id, Nodes: nodes})
			}
		}
	}
	return plan
}

func (s *scanner) in(node events.NodeID, place string) bool {
	return s.nodes[node].Name == place || strings.HasPrefix(s.nodes[node].Name, place+":") || s.nodes[node].Agent.Rack == place
}

func (s *scanner) liveAt(id events.RequestID, place string) (count int) {
	if s.live[id] == nil {
		s.live[id] = []events.NodeID{}
		for _, c := range s.Walk(s.Requests.Get(id).Live, state.ByRequest) {
			s.live[id] = append(s.live[id], c.Node)
		}
	}
	for _, node := range s.live[id] {
		if s.in(node, place) {
			count++
		}
	}
	return count
}

func (s *scanner) takes(id events.RequestID, places []events.Place, node events.NodeID) bool {
	return slices.ContainsFunc(places, func(p events.Place) bool {
		return s.in(node, p.Name) && (p.Count == 0 || s.liveAt(id, p.Name) < p.Count)
	})
}

// may is every hard rule.
func (s *scanner) may(id events.RequestID, at events.NodeID) bool {
	request, node := s.Requests.Get(id), &s.nodes[at]
	shape := request.Shape
	if !node.Open() || !shape.Size.Fits(&s.free[at]) {
		return false
	}
	partition := s.Partition(node.Partition)
	avoided := slices.Concat(shape.Avoid, s.Apps.Get(request.App).Avoid.Names())
	return (partition.Label == shape.Label || partition.Shared && shape.Label == "" && !shape.Master) &&
		!slices.ContainsFunc(shape.Match, func(m events.Match) bool { return !slices.Contains(m.OneOf, node.Attributes.Map()[m.Key]) }) &&
		(shape.Require == nil || s.takes(id, shape.Require, at)) &&
		!slices.ContainsFunc(avoided, func(place string) bool { return s.in(at, place) }) &&
		(shape.Spread != events.OnePerNode || s.liveAt(id, events.Host(node.Name)) == 0) &&
		(shape.Spread != events.OnePerRack || s.liveAt(id, node.Agent.Rack) == 0)
}

func (s *scanner) put(id events.RequestID, node events.NodeID) {
	s.liveAt(id, "")
	s.live[id] = append(s.live[id], node)
	s.free[node].Sub(&s.Requests.Get(id).Shape.Size)
	s.placed[id]++
}

func (s *scanner) place(id events.RequestID, borrowing bool) (picked []events.NodeID) {
	request := s.Requests.Get(id)
	shape := request.Shape
	fill := func(limit int, wanted func(events.NodeID) bool) {
		for i := range s.nodes[1:] {
			node := events.NodeID(i + 1)
			for s.placed[id] < limit && s.may(id, node) && wanted(node) && borrowing == (s.Partition(s.nodes[node].Partition).Label != shape.Label) {
				s.put(id, node)
				picked = append(picked, node)
			}
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(shape.Prefer), events.Place.IsRack)
	fill(request.Want, func(n events.NodeID) bool { return s.takes(id, nodes, n) })
	racks := slices.DeleteFunc(slices.Clone(shape.Prefer), func(p events.Place) bool { return !p.IsRack() })
	fill(request.Want, func(n events.NodeID) bool { return s.takes(id, racks, n) })

	waited, delay := s.Stamp.Now-request.Since, *cmp.Or(shape.Delay, &s.Config.LocalityDelay)
	if len(nodes) > 0 && waited >= delay {
		var neighbours []events.Place
		for id, node := range s.Nodes(0) {
			if slices.ContainsFunc(nodes, func(p events.Place) bool { return s.in(id, p.Name) }) {
				neighbours = append(neighbours, events.Place{Name: node.Agent.Rack})
			}
		}
		fill(request.Want, func(n events.NodeID) bool { return s.takes(id, neighbours, n) })
		waited -= delay
	}
	limit := request.Want
	for _, place := range shape.Prefer {
		if waited < delay {
			limit -= max(cmp.Or(place.Count, state.Unbounded)-s.liveAt(id, place.Name), 0)
		}
	}
	fill(limit, func(events.NodeID) bool { return true })
	slices.Sort(picked)
	return picked
}
