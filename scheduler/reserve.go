package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

const (
	maxHolders     = 8      // requests with reservations, in one partition
	idleFraction   = 8      // of it may be reserved, or what one request needs
	closest        = 64     // nodes whose containers are looked at, beyond those needed
	clearly, atAll = 20, 10 // margins in thousandths: to begin to catch up, and to go on
	shortestHold   = time.Minute
)

// opening is the moment at which a node would have room for one more container.
type opening struct {
	node     events.NodeID
	expected time.Duration
	sure     time.Duration // Never, unless time limits make it certain
	passedBy []tenant      // those in the way whose ending alone would not let it in
}

// reserve keeps room for a request that smaller work would otherwise pass for ever.
func (r *reviewer) reserve(w *want) bool {
	if !starving(r.s, w.request) || r.evicting(w) {
		return false
	}
	least, most := r.needs(w)
	holders, idle := r.holdersIn(w)
	if most < least || holders >= maxHolders || !r.deprived(w.request, clearly) {
		return false
	}
	// One that can use few nodes may reserve beyond the budget, if those held are no use to it.
	homes := r.homes(w)
	affordable := int((resources.Everything/idleFraction - idle) / max(w.shape.Size.Share(new(r.s.Reach(w.shape.Label))), 1))
	if holders > 0 && affordable < least && slices.ContainsFunc(homes, func(id events.NodeID) bool { return r.s.Load(id).Reserved > 0 }) {
		return false
	}
	// It is judged without what it holds, which it may add to by half or more.
	before, held := r.s, r.s.Requests.Get(w.id).Reserved
	r.s = before.Fork()
	r.s.Unreserve(w.id)
	decision, expected := r.choose(w, homes, max(least, min(most, affordable, len(homes)*3/4)))
	if r.s = before.Fork(); len(decision.Nodes) < least || len(decision.Nodes) <= held*3/2 {
		return false
	}
	// If the guess is wrong the choice is made again, and held longer each time.
	now := r.s.Stamp.Now
	decision.Until = now + max(2*(expected-now), now-w.request.Since, shortestHold)
	for _, node := range decision.Nodes {
		for _, other := range r.s.ReservationsOn(node) {
			if other.Request != w.id {
				r.decide(events.Reserve{Request: other.Request})
			}
		}
	}
	r.decide(decision)
	return true
}

// choose takes the earliest openings, for as long as the want would still come
// before the work that it holds back. It also says when it expects the last.
func (r *reviewer) choose(w *want, homes []events.NodeID, most int) (decision events.Reserve, expected time.Duration) {
	decision.Request = w.id
	first, charged := w.request.Live.Len == 0, 0
	for _, o := range r.openings(w, homes, most) {
		node := r.s.Node(o.node)
		if allowed, _ := w.spacing.Allows(&node); allowed == 0 || len(decision.Nodes) == most {
			continue
		}
		if !w.shape.Gang {
			if due := first && charged == 0 && r.lures(w, o.node) || r.deprived(w.request, atAll) && r.outranks(w.request, o.passedBy); !due {
				continue
			}
			r.s.Charge(w.request, 1)
			charged++
		}
		w.spacing.Add(&node, 1)
		decision.Nodes, decision.Start, expected = append(decision.Nodes, o.node), max(decision.Start, o.sure), max(expected, o.expected)
	}
	return decision, expected
}

func (r *reviewer) evicting(w *want) bool {
	return slices.ContainsFunc(r.s.ReservationsOf(w.id), func(held state.Reservation) bool { return held.Evicting })
}

// deprived reports whether a request has nothing running, or is behind its
// rivals by a margin. Almost every request is a little behind someone at some level,
// and if all of those reserved, none would gain by it.
func (r *reviewer) deprived(request *state.Request, margin int64) bool {
	if request.Live.Len == 0 {
		return true
	}
	capacity, behind := r.s.Reach(request.Shape.Label), int64(0)
	for _, id := range lineage(r.s, request.Ledger) {
		ledger := r.s.Ledgers.Get(id)
		own, rivals := weighted(&ledger.Used, &capacity, weightOf(r.s, ledger)), r.rivalsUnder(ledger.Parent)
		behind += max(rivals.best-own, 0) / (rivals.best/1000 + 1) // in thousandths
		if rivals.neediest > 0 && rivals.who != id && own > rivals.neediest+rivals.neediest/100 && behind < margin {
			return false
		}
	}
	// Among a user's own applications, one that holds under half is behind.
	app, user := r.s.Apps.Get(request.App).Used.Share(&capacity), r.s.Ledgers.Get(request.Ledger).Used.Share(&capacity)
	return behind >= margin || 2*app < user
}

// rivals are the highest weighted share among a ledger's children, and the
// lowest among those that run and have had to reserve.
type rivals struct {
	best, neediest int64
	who            state.LedgerID // is neediest
}

func (r *reviewer) rivalsUnder(parent state.LedgerID) rivals {
	if r.rivals == nil {
		r.rivals = make([]rivals, r.s.Ledgers.Len()+1)
		for id, ledger := range r.s.Ledgers.All() {
			if ledger.Parent == 0 || ledger.Used == (resources.Vector{}) {
				continue
			}
			share, of := weighted(&ledger.Used, new(r.s.Reach(ledger.Label)), weightOf(r.s, ledger)), &r.rivals[ledger.Parent]
			if of.best = max(of.best, share); ledger.Reserved != (resources.Vector{}) && (of.who == 0 || share < of.neediest) {
				of.neediest, of.who = share, id
			}
		}
	}
	return r.rivals[parent]
}

// outranks reports whether a request comes before any of some tenants in the fair order.
func (r *reviewer) outranks(request *state.Request, tenants []tenant) bool {
	capacity := r.s.Reach(request.Shape.Label)
	mine, judged := standingOf(r.s, request, &capacity), map[events.AppID]bool{}
	return slices.ContainsFunc(tenants, func(t tenant) bool {
		if judged[t.request.App] {
			return false
		}
		judged[t.request.App], r.effort = true, r.effort+20
		return t.request.Shape.Label != request.Shape.Label || mine.compare(standingOf(r.s, t.request, &capacity)) < 0
	})
}

// caughtUp reports whether a holder that runs is no longer behind.
func (r *reviewer) caughtUp(held state.Reservation) bool {
	request := r.s.Requests.Get(held.Request)
	return !held.Evicting && request.Live.Len > 0 && !r.deprived(request, atAll)
}

// holdersIn counts the reservations in a want's partition that it must respect,
// and the share of the partition that they may hold idle.
func (r *reviewer) holdersIn(w *want) (holders int, idle int64) {
	seen, capacity := map[events.RequestID]bool{}, r.s.Reach(w.shape.Label)
	for held := range r.s.Reservations.All() {
		shape := r.s.Requests.Get(held.Request).Shape
		if r.effort++; !held.Evicting && shape.Label == w.shape.Label && !r.displaces(w, held) {
			seen[held.Request], idle = true, idle+shape.Size.Share(&capacity)*int64(held.Count)
		}
	}
	return len(seen), idle
}

// displaces reports whether a reservation is the want's own, or one that its priority puts it ahead of.
func (r *reviewer) displaces(w *want, held state.Reservation) bool {
	mine, theirs := r.s.Apps.Get(w.request.App), r.s.Apps.Get(r.s.Requests.Get(held.Request).App)
	return held.Request == w.id || !held.Evicting && mine.Priority > theirs.Priority && mine.Queue == theirs.Queue && (mine.User == theirs.User || r.s.Config.Queue(mine.Queue).FIFO)
}

// lures reports whether a node has room that smaller work could take from under a want.
func (r *reviewer) lures(w *want, node events.NodeID) bool {
	room := r.s.Room(node)
	for slot, need := range w.shape.Size {
		if need > 0 && room.Free[slot] <= 0 {
			return false
		}
	}
	return true
}

// openings returns the earliest openings on the nodes that are closest to having room.
func (r *reviewer) openings(w *want, homes []events.NodeID, needed int) (all []opening) {
	gaps := make([]int64, r.s.NodeCount()+1)
	homes = slices.DeleteFunc(homes, func(id events.NodeID) bool {
		gaps[id] = gap(&w.shape.Size, new(r.s.Room(id).Free))
		return slices.ContainsFunc(r.s.ReservationsOn(id), func(held state.Reservation) bool { return !r.displaces(w, held) })
	})
	slices.SortFunc(homes, func(a, b events.NodeID) int { return cmp.Or(cmp.Compare(gaps[a], gaps[b]), cmp.Compare(a, b)) })
	if w.shape.Spread == "" {
		homes = homes[:min(len(homes), needed+closest)]
	}
	perNode := 1
	if w.shape.Gang {
		perNode = needed
	}
	for _, id := range homes {
		all = append(all, r.openingsOn(w, id, perNode)...)
	}
	slices.SortStableFunc(all, func(a, b opening) int { return cmp.Compare(a.expected, b.expected) })
	return all
}

func (r *reviewer) openingsOn(w *want, node events.NodeID, limit int) (found []opening) {
	now, size, room := r.s.Stamp.Now, &w.shape.Size, r.s.Room(node)
	next := opening{node: node, expected: now, sure: now}
	tenants := r.tenants(node)
	slices.SortStableFunc(tenants, func(a, b tenant) int { return cmp.Compare(a.expectedEnd(now), b.expectedEnd(now)) })
	for _, t := range tenants {
		if alone := room.Copy(); !w.shape.Gang {
			if alone.Give(&t.request.Shape.Size, t.Devices); size.Fits(&alone.Free) {
				continue
			}
		}
		next.passedBy = append(next.passedBy, t)
	}
	for {
		for range room.Fill(size, limit-len(found)) {
			found = append(found, next)
		}
		if len(found) == limit || len(tenants) == 0 {
			return found
		}
		t, before := tenants[0], gap(size, &room.Free)
		tenants = tenants[1:]
		// One that frees nothing which is lacking does not have to be waited for.
		if room.Give(&t.request.Shape.Size, t.Devices); gap(size, &room.Free) < before || t.Devices != 0 || limit > 1 {
			next.expected, next.sure = t.expectedEnd(now), max(next.sure, t.sureEnd(now))
		}
	}
}

func (t tenant) sureEnd(now time.Duration) time.Duration {
	switch limit := t.request.Shape.TimeLimit; {
	case t.Leaving():
		return now
	case limit > 0:
		return t.Since + limit
	}
	return state.Never
}

// expectedEnd guesses that a container with no limit will run as long again as it has.
func (t tenant) expectedEnd(now time.Duration) time.Duration {
	if end := t.sureEnd(now); end != state.Never {
		return end
	}
	return now + now - t.Since
}
