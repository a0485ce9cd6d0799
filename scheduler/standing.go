package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// held explains what keeps a request waiting whatever the nodes have.
func (e explainer) held(wait *events.Wait) (held bool) {
	block := func(rule, detail, fix string) {
		wait.Blockers = append(wait.Blockers, events.Blocker{Rule: rule, Detail: detail})
		wait.Fixes, held = append(wait.Fixes, events.Fix{Rules: []string{rule}, Detail: fix}), true
	}
	if limit := e.shape.MaxLive; limit > 0 && e.request.Live.Len >= limit {
		block("throttle", fmt.Sprintf("it runs %d at a time", limit), "wait for one of them to end")
	}
	least := 1
	if e.shape.Gang {
		least = e.request.Want
	}
	if allowed, limit := e.view.Headroom(e.request); allowed < least {
		need, room := e.shape.Size, limit.Max
		need.Scale(int64(least))
		room.Sub(&limit.Used)
		slot := need.Lacking(&room)
		t, format := e.catalog[slot], e.catalog[slot].Unit.Brief
		block(string(limit.Kind),
			fmt.Sprintf("%s is %s %s; %s is in use, and it needs %s", limit.Title(), t.Name, format(limit.Max[slot]), format(limit.Used[slot]), format(need[slot])),
			fmt.Sprintf("raise that limit by %s %s, move to another queue, or wait for that much to end", t.Name, format(need[slot]-room[slot])))
	}
	return held
}

// gangShort explains a gang of which only some members have room.
func (e explainer) gangShort(wait *events.Wait, available []verdict) bool {
	members := 0
	for _, v := range available {
		room := e.view.Room(v.id)
		room.Free = e.view.Spare(v.id, room.Free, e.id)
		allowed, _ := e.spacing.Allows(&v.node)
		fit := room.Fill(&e.shape.Size, min(allowed, e.request.Want-members))
		e.spacing.Add(&v.node, fit)
		members += fit
	}
	if members == 0 || members == e.request.Want {
		return false
	}
	wait.Blockers = append(wait.Blockers, events.Blocker{
		Rule: "gang", Removed: len(available), Detail: fmt.Sprintf("room for only %d of the gang's %d members", members, e.request.Want),
	})
	wait.Fixes = append(wait.Fixes, events.Fix{Rules: []string{"gang"}, Detail: fmt.Sprintf("ask for %d members, or wait for room for %d more", members, e.request.Want-members)})
	return true
}

// notes say what is being done for a request, and how its queue stands.
func (e explainer) notes() (notes []string) {
	if held := e.view.ReservationsOf(e.id); len(held) > 0 {
		note := "room is reserved for it on " + list(held, func(r state.Reservation) string { return e.view.NodeName(r.Node) })
		if held[0].Evicting {
			note += ", where other work is being preempted"
		}
		if held[0].Start != state.Never {
			note += fmt.Sprintf("; that room is due in %v", max(held[0].Start-e.view.Stamp.Now, 0).Round(time.Second))
		}
		notes = append(notes, note)
	}
	ledgers, capacity := lineage(e.view, e.request.Ledger), e.view.Reach(e.shape.Label)
	for _, id := range slices.Backward(ledgers) {
		if note := e.against(id, &capacity); note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

// against compares a queue or a user with the rivals that hold anything.
func (e explainer) against(id state.LedgerID, capacity *resources.Vector) string {
	own := e.view.Ledgers.Get(id)
	describe := func(ledger *state.Ledger) string {
		percent := (ledger.Used.Share(capacity)*100 + resources.Everything/2) / resources.Everything
		if ledger.User != "" {
			return fmt.Sprintf("user %s holds %d%%", ledger.User, percent)
		}
		text := fmt.Sprintf("queue %s holds %d%% at weight %s", ledger.Queue, percent, resources.Fractional.Format(weightOf(e.view, ledger)))
		if guarantee := guaranteeOf(e.view, ledger); *guarantee != (resources.Vector{}) {
			text += fmt.Sprintf(" with %v guaranteed", e.catalog.Name(*guarantee))
		}
		return text
	}
	var rivals []*state.Ledger
	for other, ledger := range e.view.Ledgers.All() {
		if other != id && ledger.Parent == own.Parent && ledger.Used != (resources.Vector{}) {
			rivals = append(rivals, ledger)
		}
	}
	if len(rivals) == 0 {
		return ""
	}
	return strings.Join([]string{describe(own), list(rivals, describe)}, ", against: ")
}
