package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// evictionSlack is how long past the grace period room is kept for a beneficiary.
const evictionSlack = time.Minute

// eviction makes room for one want. It charges the ledgers as it goes, so each
// victim is judged by what would be left after the earlier ones.
type eviction struct {
	*reviewer
	*want
	claim         resources.Vector // what must be within its rights: one container, or the gang
	mine          []state.LedgerID
	capacity      resources.Vector
	reclaims      bool // its label is shared
	wasGuaranteed bool
	gone          map[events.ContainerID]bool
}

// preempt evicts containers for a want, but only if that lets it start.
//
// It cannot loop. A victim is beyond any guarantee and the beneficiary within
// one; or the beneficiary ends with no more than the victim's share; or the
// victim was borrowing.
func (r *reviewer) preempt(w *want) bool {
	least, most := r.needs(w)
	partition, _ := r.s.PartitionNamed(w.shape.Label)
	e := &eviction{
		reviewer: r, want: w, claim: w.shape.Size, mine: lineage(r.s, w.request.Ledger), capacity: r.s.Reach(w.shape.Label),
		reclaims: r.s.Partition(partition).Shared, gone: map[events.ContainerID]bool{},
	}
	if !r.s.Config.Preempts || most < least || !e.claim.Scale(int64(least)) ||
		!e.entitled() || r.evicting(w) {
		return false
	}
	before := r.s
	r.s = before.Fork()
	decision := e.makeRoom(most)
	if len(decision.Nodes) < least || len(decision.Victims) == 0 && !e.overrides(decision.Nodes) || r.named+len(decision.Nodes)+len(decision.Victims) > maxNamed {
		r.s, *w = before, newWant(before, w.id)
		return false
	}
	if w.shape.Gang {
		r.s.Charge(w.request, least)
	}
	for _, id := range decision.Victims {
		r.s.Doom(id, w.request.App)
	}
	r.decide(decision)
	return true
}

func (e *eviction) queue() *state.Queue { return e.s.Config.Queue(e.s.Apps.Get(e.request.App).Queue) }

// entitled reports whether the want could have a right to anyone's room.
func (e *eviction) entitled() bool {
	return e.reclaims || e.queue().PreemptForShare || guaranteed(e.s, e.mine, &e.claim) > 0
}

// overrides reports whether all that keeps a guaranteed want from some nodes is another's reservation.
func (e *eviction) overrides(nodes []events.NodeID) bool {
	return e.wasGuaranteed && slices.ContainsFunc(nodes, func(id events.NodeID) bool {
		return slices.ContainsFunc(e.s.ReservationsOn(id), func(held state.Reservation) bool { return !held.Evicting && held.Request != e.id })
	})
}

// makeRoom takes the nodes where the least work would be lost.
func (e *eviction) makeRoom(most int) events.Reserve {
	now := e.s.Stamp.Now
	decision := events.Reserve{Request: e.id, Evicting: true, Start: now + e.s.Config.Grace, Until: now + e.s.Config.Grace + evictionSlack}
	e.wasGuaranteed = guaranteed(e.s, e.mine, &e.claim) > 0
	costs := map[events.NodeID]int64{}
	homes := slices.DeleteFunc(e.homes(e.want), func(id events.NodeID) bool {
		if e.effort > 2*maxEffort {
			return true
		}
		victims, fits := e.clear(new(e.roomOn(id)), e.evictable(id))
		for _, t := range victims {
			costs[id] += e.cost(t)
			e.spare(t)
		}
		return !fits
	})
	slices.SortStableFunc(homes, func(a, b events.NodeID) int { return cmp.Compare(costs[a], costs[b]) })
	for _, id := range homes {
		if len(decision.Nodes) == most {
			break
		}
		node, room, tenants := e.s.Node(id), e.roomOn(id), e.evictable(id)
		for len(decision.Nodes) < most && len(decision.Victims) < events.MaxGang {
			allowed, _ := e.spacing.Allows(&node)
			if allowed == 0 || !e.entitled() {
				break
			}
			victims, fits := e.clear(&room, tenants)
			if !fits {
				break
			}
			for _, t := range victims {
				decision.Victims = append(decision.Victims, e.fellows(t)...)
			}
			room.Fill(&e.shape.Size, 1)
			e.spacing.Add(&node, 1)
			if decision.Nodes = append(decision.Nodes, id); !e.shape.Gang {
				e.s.Charge(e.request, 1)
			}
		}
	}
	return decision
}

// roomOn returns what a node will have once those who are leaving have left,
// and those whom they leave for have come.
func (e *eviction) roomOn(node events.NodeID) state.Room {
	room := e.s.Room(node)
	for _, t := range e.tenants(node) {
		if t.Leaving() || e.gone[t.id] {
			room.Give(&t.request.Shape.Size, t.Devices)
		}
	}
	for _, held := range e.s.ReservationsOn(node) {
		if held.Evicting && room.Fill(&e.s.Requests.Get(held.Request).Shape.Size, held.Count) < held.Count {
			room.Slots = 0
		}
	}
	return room
}

// evictable returns a node's tenants in the order in which to try them.
func (e *eviction) evictable(node events.NodeID) []tenant {
	tenants := slices.DeleteFunc(e.tenants(node), func(t tenant) bool { return t.Leaving() || t.request.Ledger == e.request.Ledger })
	slices.SortFunc(tenants, func(a, b tenant) int { return cmp.Or(cmp.Compare(e.cost(a), e.cost(b)), cmp.Compare(b.id, a.id)) })
	return tenants
}

// cost is the running time that an eviction throws away. A master takes its
// whole application along, so it goes last.
func (e *eviction) cost(t tenant) int64 {
	const year = 365 * 24 * 3600
	seconds := 1 + int64((e.s.Stamp.Now-t.Since)/time.Second)
	switch {
	case t.request.Shape.Master:
		return seconds + events.MaxGang*year
	case t.request.Shape.Gang:
		return seconds * int64(t.request.Live.Len)
	}
	return seconds
}

// clear evicts until one container fits, and then spares whoever need not have
// gone. If it cannot fit, it evicts nobody.
func (e *eviction) clear(room *state.Room, tenants []tenant) (victims []tenant, fits bool) {
	size := &e.shape.Size
	release := func(t tenant, change func(*resources.Vector, uint64)) {
		for _, other := range tenants {
			if other.id == t.id || t.request.Shape.Gang && other.Request == t.Request {
				change(&other.request.Shape.Size, other.Devices)
			}
		}
	}
	for _, t := range tenants {
		if room.Slots > 0 && size.Fits(&room.Free) {
			break
		}
		if !e.gone[t.id] && lacks(size, &room.Free, &t.request.Shape.Size) && e.may(t) {
			e.evict(t)
			release(t, room.Give)
			victims = append(victims, t)
		}
	}
	fits = room.Slots > 0 && size.Fits(&room.Free)
	for i, t := range slices.Backward(victims) {
		if release(t, room.Take); fits && (room.Slots <= 0 || !size.Fits(&room.Free)) {
			release(t, room.Give)
			continue
		}
		e.spare(t)
		victims = slices.Delete(victims, i, i+1)
	}
	return victims, fits
}

// lacks reports whether a size is short of something that another holds.
func lacks(size, free, held *resources.Vector) bool {
	for slot, need := range size {
		if need > max(free[slot], 0) && held[slot] > 0 {
			return true
		}
	}
	return false
}

// fellows returns the containers that go with a victim, itself included.
func (e *eviction) fellows(t tenant) (ids []events.ContainerID) {
	if !t.request.Shape.Gang {
		return []events.ContainerID{t.id}
	}
	for id, c := range e.s.Walk(t.request.Live, state.ByRequest) {
		if !c.Leaving() {
			ids = append(ids, id)
		}
	}
	e.effort += len(ids)
	return ids
}

func (e *eviction) evict(t tenant) { e.mark(t, true, -1) }
func (e *eviction) spare(t tenant) { e.mark(t, false, +1) }

func (e *eviction) mark(t tenant, gone bool, sign int) {
	fellows := e.fellows(t)
	for _, id := range fellows {
		e.gone[id] = gone
	}
	e.s.Charge(t.request, sign*len(fellows))
}

// may reports whether the want has a right to a tenant's room.
func (e *eviction) may(t tenant) bool {
	e.effort += 8
	if label := t.request.Shape.Label; label != e.shape.Label {
		return e.reclaims && label == ""
	}
	// Only the queues below the one that the two share are rivals.
	mine, theirs := e.mine[1:], lineage(e.s, t.request.Ledger)[1:]
	for len(mine) > 0 && len(theirs) > 0 && mine[len(mine)-1] == theirs[len(theirs)-1] {
		mine, theirs = mine[:len(mine)-1], theirs[:len(theirs)-1]
	}
	if len(mine) == 0 || len(theirs) == 0 || slices.ContainsFunc(theirs, func(id state.LedgerID) bool { return e.protects(id, t) }) {
		return false
	}
	if guaranteed(e.s, mine, &e.claim) > 0 {
		return true
	}
	ours, other := e.s.Ledgers.Get(mine[len(mine)-1]), e.s.Ledgers.Get(theirs[len(theirs)-1])
	after, left, lost := ours.Used, other.Used, t.request.Shape.Size
	return e.queue().PreemptForShare && after.Add(&e.claim) && lost.Scale(int64(len(e.fellows(t)))) && left.Sub(&lost) &&
		weighted(&after, &e.capacity, weightOf(e.s, ours)) <= weighted(&left, &e.capacity, weightOf(e.s, other))
}

// protects reports whether a tenant is within a queue's guarantee.
func (e *eviction) protects(id state.LedgerID, t tenant) bool {
	ledger := e.s.Ledgers.Get(id)
	guarantee, size := guaranteeOf(e.s, ledger), &t.request.Shape.Size
	for slot, left := range unused(guarantee, &ledger.Used) {
		if left < 0 && size[slot] > 0 {
			return false
		}
	}
	return size.Overlaps(guarantee)
}
