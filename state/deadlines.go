package state

import (
	"cmp"
	"time"

	"github.com/weft/weft/events"
)

// DeadlineKind says what falls due.
type DeadlineKind uint8

// The kinds. Their numbers are stored, so new ones go last.
const (
	GrantsExpire  DeadlineKind = iota // Count containers from ID, unless started
	MasterMustEnd                     // container ID has had its time to clean up
	NodeHasRested                     // node ID takes work again
	SessionIdles                      // session ID of Caller is forgotten, unless used since
	BackoffEnds                       // task Count of request ID may run again
	TimeIsUp                          // the oldest containers of request ID reach their time limit
	GangMustRun                       // request ID fails unless all its members run
	FavourEnds                        // request ID is no longer first in line
	GraceEnds                         // container ID, whose master was warned, is preempted
	DrainEnds                         // what is left on node ID is evicted
	TokenExpires                      // the token whose digest is the name of Caller is forgotten
	ClaimEnds                         // application ID can no longer be submitted
)

// Deadline is something for the FSM to do at a cluster time. It is never
// withdrawn; when it falls due, the FSM looks whether it still applies.
type Deadline struct {
	At     time.Duration
	Kind   DeadlineKind
	ID     uint64
	Count  int
	Caller events.Identity
}

func (a Deadline) compare(b Deadline) int {
	if a.At != b.At {
		return cmp.Compare(a.At, b.At)
	}
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Count, b.Count), compareIdentities(a.Caller, b.Caller))
}

// Due returns the earliest deadline if it has passed by now.
func (s *State) Due(now time.Duration) (Deadline, bool) {
	deadline, found := s.Deadlines.First(Deadline{})
	return deadline, found && deadline.At <= now
}
