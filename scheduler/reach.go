package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// reach is how far a request's preferences have been relaxed by now.
type reach struct {
	tiers    [][]events.Place // to try in order
	anywhere bool             // and then any node
	widens   time.Duration    // when it next changes
}

// reachOf relaxes preferred nodes to their racks after one delay, and to
// anywhere after two. Racks that are preferred by name are in reach at once.
func reachOf(view *state.State, request *state.Request) reach {
	where := &request.Shape.Where
	r := reach{anywhere: true, widens: state.Never}
	if len(where.Prefer) == 0 {
		return r
	}
	var nodes, racks []events.Place
	var neighbours []string
	for _, place := range where.Prefer {
		if place.IsRack() {
			racks = append(racks, place)
			continue
		}
		nodes = append(nodes, place)
		for _, id := range view.NodesAt(place.Name) {
			neighbours = append(neighbours, view.Node(id).Agent.Rack)
		}
	}
	r.tiers = [][]events.Place{nodes, racks}
	delay := *cmp.Or(where.Delay, &view.Config.LocalityDelay)
	step := request.Since + delay
	if len(nodes) > 0 && view.Stamp.Now >= step {
		slices.Sort(neighbours)
		r.tiers = append(r.tiers, events.Places(slices.Compact(neighbours)...))
		step += delay
	}
	if view.Stamp.Now < step {
		r.anywhere, r.widens = false, step
	}
	return r
}

// beyond returns how many of the wanted containers may go outside the tiers.
// Those that the preferred places have no count left for need not wait.
func (r reach) beyond(prefer []events.Place, tally state.Tally, want int) int {
	if r.anywhere {
		return want
	}
	for _, place := range prefer {
		if place.Count == 0 {
			return 0
		}
		want -= max(place.Count-tally[place.Name], 0)
	}
	return max(want, 0)
}
