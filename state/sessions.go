package state

import (
	"cmp"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// Session remembers how a client's latest command ended, so that a repeat gets
// the same answer and has no effect.
type Session struct {
	Caller   events.Identity
	ID       uint64
	Sequence uint64
	Used     time.Duration
	Receipt  events.Receipt
	Refusal  *events.Refusal
}

func (a Session) compare(b Session) int {
	if a.ID != b.ID {
		return cmp.Compare(a.ID, b.ID)
	}
	return compareIdentities(a.Caller, b.Caller)
}

func compareIdentities(a, b events.Identity) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Role, b.Role))
}
