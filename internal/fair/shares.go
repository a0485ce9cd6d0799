// Package fair divides a bounded thing among callers, so that one who floods it
// is the one who waits or is refused. It is deterministic, and has no locks.
package fair

import "github.com/weft/weft/events"

// Shares counts what each caller holds of a whole.
type Shares struct {
	free, most int
	held       map[events.Identity]int
}

// NewShares returns Shares of a whole, of which one caller may hold at most a given part.
func NewShares(whole, most int) Shares {
	return Shares{free: whole, most: most, held: map[events.Identity]int{}}
}

// Take refuses a caller who already holds its part, or as much as is still
// free. So as the whole runs out, the last of it goes to those who hold least.
func (s *Shares) Take(caller events.Identity, amount int) bool {
	if s.held[caller] >= min(s.most, s.free) {
		return false
	}
	s.held[caller] += amount
	s.free -= amount
	return true
}

// Return undoes a Take.
func (s *Shares) Return(caller events.Identity, amount int) {
	s.free += amount
	if s.held[caller] -= amount; s.held[caller] == 0 {
		delete(s.held, caller)
	}
}

// Held returns what a caller holds.
func (s *Shares) Held(caller events.Identity) int { return s.held[caller] }
