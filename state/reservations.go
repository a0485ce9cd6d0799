package state

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Never is later than any cluster time.
const Never = time.Duration(math.MaxInt64)

// Reservation keeps the room that comes free on a node for a waiting request.
type Reservation struct {
	Node     events.NodeID
	Evicting bool   // preemption is making the room
	Serial   uint64 // among those on a node, evicting ones come first and then older ones
	Request  events.RequestID
	Count    int
	Start    time.Duration // when all of the request's reserved room is sure to be free, or Never
	Until    time.Duration // when to choose again
}

func (a Reservation) compare(b Reservation) int {
	if a.Node == b.Node && a.Evicting != b.Evicting {
		if a.Evicting {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Serial, b.Serial))
}

// ReservationsOn returns a node's reservations, in order of precedence.
func (s *State) ReservationsOn(node events.NodeID) (found []Reservation) {
	for r := range s.Reservations.From(Reservation{Node: node, Evicting: true}) {
		if r.Node != node {
			break
		}
		found = append(found, r)
	}
	return found
}

// ReservationsOf returns a request's reservations, in order of node.
func (s *State) ReservationsOf(id events.RequestID) (found []Reservation) {
	if s.Requests.Get(id).Reserved > 0 {
		for r := range s.Reservations.All() {
			if r.Request == id {
				found = append(found, r)
			}
		}
	}
	return found
}

// Spare returns the part of a node's free room that a request may take: all
// but what is reserved ahead of it and would still be needed when it ends.
func (s *State) Spare(node events.NodeID, free resources.Vector, id events.RequestID) resources.Vector {
	ends := Never
	if limit := s.Requests.Get(id).Shape.TimeLimit; limit > 0 {
		ends = s.Stamp.Now + limit
	}
	for _, r := range s.ReservationsOn(node) {
		if r.Request == id {
			break
		}
		if r.Start == Never || ends > r.Start {
			kept := s.Requests.Get(r.Request).Shape.Size
			must(kept.Scale(int64(r.Count)) && free.Sub(&kept))
		}
	}
	return free
}

// Reserve replaces a request's reservations with those of an event.
func (s *State) Reserve(e *events.Reserve) {
	s.Unreserve(e.Request)
	s.LastServed++
	for run := range runs(e.Nodes) {
		s.recount(Reservation{run[0], e.Evicting, s.LastServed, e.Request, 0, e.Start, e.Until}, len(run))
	}
}

// Unreserve drops a request's reservations.
func (s *State) Unreserve(id events.RequestID) { s.trimReservations(id, 0) }

// trimReservations keeps room for no more containers than a request still wants.
func (s *State) trimReservations(id events.RequestID, want int) {
	excess := s.Requests.Get(id).Reserved - want
	if excess <= 0 {
		return
	}
	for _, r := range slices.Backward(s.ReservationsOf(id)) {
		if dropped := min(r.Count, excess); dropped > 0 {
			s.recount(r, -dropped)
			excess -= dropped
		}
	}
}

func (s *State) useReservation(id events.RequestID, node events.NodeID, count int) {
	for _, r := range s.ReservationsOn(node) {
		if r.Request == id {
			s.recount(r, -min(r.Count, count))
		}
	}
}

func (s *State) recount(r Reservation, change int) {
	if r.Count += change; r.Count == 0 {
		s.Reservations.Delete(r)
	} else {
		s.Reservations.Put(r)
	}
	request := s.Requests.Edit(r.Request)
	request.Reserved += change
	amount := times(request.Shape.Size, change)
	for id := request.Ledger; id != 0; id = s.Ledgers.Get(id).Parent {
		must(s.Ledgers.Edit(id).Reserved.Add(&amount))
	}
	load := s.loads.Edit(r.Node)
	load.Reserved += change
	load.Reshuffles++
	s.Mix(uint64(r.Node), uint64(r.Request), uint64(r.Count))
}
