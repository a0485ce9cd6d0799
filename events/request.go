package events

import (
	"cmp"

	"github.com/weft/weft/resources"
)

// Request asks for containers of one size. Stages and masters share it.
type Request struct {
	Count     int
	Profile   string            // a named size, or "minimum" or "maximum"
	Resources resources.Amounts // each amount given here overrides the profile's
	Priority  int               // within an application, higher is placed first
	Where
}

func (r *Request) check(alsoAvoided []string) error {
	return cmp.Or(
		checkRange("count", r.Count, 0, MaxCount),
		checkText("the profile", r.Profile, MaxName),
		checkLength("resource types", len(r.Resources), resources.MaxTypes),
		r.Where.check(r.Count, alsoAvoided),
	)
}
