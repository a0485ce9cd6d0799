package scheduler

import (
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Bounds on one review. What it leaves undone, the next does.
const (
	maxEffort    = 500_000
	maxDecisions = 256
	maxNamed     = 3 * events.MaxGang // nodes and victims in all its decisions

	// MaxReviewBytes is the most that a review's events take in an entry.
	MaxReviewBytes = 9*maxNamed + 128*maxDecisions
)

// reviewer works on a fork in which the containers that are leaving have left
// their ledgers, and those that they make room for have been charged.
type reviewer struct {
	s         *state.State
	decisions []events.Reserve
	rivals    []rivals // by ledger, once asked for
	named     int
	listing   int // the effort of finding the candidates, which is not bounded
	effort    int // requests, nodes and containers looked at
}

// Review decides which of the requests that a plan left waiting have room kept
// for them, and which containers are preempted to make it. It looks at far more
// than a plan does, so it also says how much, for the caller to pace it by.
func Review(view *state.State) (decisions []events.Reserve, effort int) {
	r := &reviewer{s: view.Fork()}
	r.lapse()
	r.anticipate()
	hopeless := map[likeness]bool{}
	for _, c := range r.candidates() {
		if r.effort > maxEffort || len(r.decisions) > maxDecisions-2*maxHolders || r.named > maxNamed/2 {
			break
		}
		if !hopeless[c.likeness] {
			w := newWant(r.s, c.id)
			hopeless[c.likeness] = !r.preempt(&w) && !r.reserve(&w)
		}
	}
	return r.decisions, r.listing + r.effort
}

func (r *reviewer) decide(decision events.Reserve) {
	slices.Sort(decision.Nodes)
	r.s.Reserve(&decision)
	r.decisions, r.named = append(r.decisions, decision), r.named+len(decision.Nodes)+len(decision.Victims)
}

// lapse drops reservations whose time is over, or that could no longer be used.
func (r *reviewer) lapse() {
	for _, held := range slices.Collect(r.s.Reservations.All()) {
		request, node := r.s.Requests.Get(held.Request), r.s.Node(held.Node)
		if request.Reserved == 0 || len(r.decisions) >= maxDecisions/2 {
			continue
		}
		empty := state.EmptyRoom(&node)
		allowed, _ := r.s.Headroom(request)
		if held.Until <= r.s.Stamp.Now || !node.Open() || r.s.Breaks(request.Shape, r.s.Apps.Get(request.App).Avoid, &node) != 0 ||
			empty.Fill(&request.Shape.Size, held.Count) < held.Count || min(allowed, r.s.Open(request)) < request.Reserved || r.caughtUp(held) {
			r.decide(events.Reserve{Request: held.Request})
		}
	}
}

func (r *reviewer) anticipate() {
	for id := range r.s.Doomed.All() {
		r.s.Charge(r.s.Requests.Get(r.s.Containers.Get(id).Request), -1)
	}
	for held := range r.s.Reservations.All() {
		if held.Evicting {
			r.s.Charge(r.s.Requests.Get(held.Request), held.Count)
		}
	}
}

// homes returns the nodes of a want's own partition that could take it if they had room.
func (r *reviewer) homes(w *want) (ids []events.NodeID) {
	partition, exists := r.s.PartitionNamed(w.shape.Label)
	if !exists {
		return nil
	}
	for id := range r.s.Members(partition, "") {
		r.effort += 2
		node := r.s.Node(id)
		if _, spaced := w.spacing.Allows(&node); node.Open() && w.shape.Size.Fits(&node.Declared) && spaced|r.s.Breaks(w.shape, w.avoided, &node) == 0 && w.inReach(&node) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *want) inReach(node *state.Node) bool {
	return w.reach.beyond(w.shape.Prefer, w.spacing.Tally, w.count) > 0 ||
		slices.ContainsFunc(w.reach.tiers, func(tier []events.Place) bool { return w.spacing.Room(tier, node) > 0 })
}

// needs returns the fewest containers that are of use to a want, and the most that its queues allow.
func (r *reviewer) needs(w *want) (least, most int) {
	most, _ = r.s.Headroom(w.request)
	if most = min(most, w.count, events.MaxGang); w.shape.Gang {
		return w.count, most
	}
	return 1, most
}

// tenant is a live container, as a review weighs it.
type tenant struct {
	id events.ContainerID
	*state.Container
	request *state.Request
}

func (r *reviewer) tenants(node events.NodeID) (found []tenant) {
	for id, c := range r.s.Walk(r.s.Load(node).Live, state.ByNode) {
		found = append(found, tenant{id, c, r.s.Requests.Get(c.Request)})
	}
	r.effort += 4 * len(found)
	return found
}
