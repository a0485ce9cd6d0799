package controller

import (
	"testing"

	"github.com/weft/weft/events"
)

// If a flood could take every place, the other user's query would wait for ever.
func TestAQueryIsComputedWhileAFloodOfOthersIsStuck(t *testing.T) {
	r := newReads()
	ann, bob := events.Identity{Role: events.RoleUser, Name: "ann"}, events.Identity{Role: events.RoleUser, Name: "bob"}
	open, computing, ended, stuck := 0, make(chan bool, maxOpenReads), make(chan bool), make(chan bool)
	for ; r.begin(ann); open++ {
		go func() {
			r.compute(ann, func() { computing <- true; <-stuck })
			r.end(ann)
			ended <- true
		}()
	}
	if <-computing; open != maxOpenReadsByOne || !r.begin(bob) {
		t.Fatalf("one user opened %d queries, or another was refused", open)
	}
	r.compute(bob, func() { close(stuck) })
	r.end(bob)
	for range open {
		<-ended
	}
	if len(r.turns) > 0 || !r.begin(ann) {
		t.Errorf("after the flood, turns are kept for %v, or its sender is still refused", r.turns)
	}
}
