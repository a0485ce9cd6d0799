package events

import (
	"cmp"
	"time"

	"github.com/weft/weft/resources"
)

// Request asks for containers of one size. Stages and masters share it.
type Request struct {
	Count     int
	Profile   string            // a named size, or "minimum" or "maximum"
	Resources resources.Amounts // each amount given here overrides the profile's
	Priority  int               // within an application, higher is placed first
	Where
	Gang      bool          // all of the containers are granted together, or none
	MaxLive   int           // if not zero, the most containers at a time
	TimeLimit time.Duration // if not zero, each container is stopped this long after its grant
}

func (r *Request) check(alsoAvoided []string) error {
	if r.Gang && r.MaxLive != 0 {
		return Refuse(Invalid, "a gang runs all at once, so it cannot be throttled")
	}
	if r.Gang && r.Count > MaxGang {
		return checkLength("members of the gang", r.Count, MaxGang)
	}
	return cmp.Or(
		checkRange("the throttle", r.MaxLive, 0, MaxCount),
		checkTime("the time limit", &r.TimeLimit),
		checkPriority(r.Priority),
		checkRange("count", r.Count, 0, MaxCount),
		checkText("the profile", r.Profile, MaxName),
		checkLength("resource types", len(r.Resources), resources.MaxTypes),
		r.Where.check(r.Count, alsoAvoided),
	)
}
