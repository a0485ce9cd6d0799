package events

import "time"

// Drain stops new work going to a host or to one agent, until Resume. A later
// Drain replaces its deadline.
type Drain struct {
	Node     string
	Deadline *time.Duration // after which what is left is evicted; nil waits for it
}

const longestDrain = 365 * 24 * time.Hour

// Check implements Body.
func (d *Drain) Check() error {
	if d.Deadline != nil && (*d.Deadline < 0 || *d.Deadline > longestDrain) {
		return Refuse(Invalid, "the deadline is %v, and must be from 0 to a year", *d.Deadline)
	}
	return checkIdentityName("node", d.Node)
}

// Resume ends a Drain.
type Resume struct{ Node string }

// Check implements Body.
func (r *Resume) Check() error { return checkIdentityName("node", r.Node) }
