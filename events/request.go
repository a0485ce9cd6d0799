package events

import (
	"cmp"

	"github.com/weft/weft/resources"
)

// Request asks for containers of one size. Stages and masters share it.
type Request struct {
	Count     int
	Resources resources.Amounts
	Priority  int // within an application, higher is placed first
}

func (r *Request) check() error {
	return cmp.Or(
		checkRange("count", r.Count, 0, MaxCount),
		checkLength("resource types", len(r.Resources), resources.MaxTypes),
	)
}
