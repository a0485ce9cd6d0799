package fsm

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func TestOneUsersBacklogLeavesRoomForTheOthers(t *testing.T) {
	m := Begin(state.New(), events.Stamp{})
	fill := func(user string) (accepted int) {
		submit := events.Event{From: events.Identity{Role: events.RoleUser, Name: user}, What: events.Tagged{Body: &events.Submit{Job: events.Job{Kind: events.Unmanaged}}}}
		for ; ; accepted++ {
			if _, err := m.Apply(submit); errors.Is(err, events.TooLarge) {
				return accepted
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := fill("greedy"); got != 180_000 {
		t.Fatalf("a lone user had %d accepted", got)
	}
	for i := range 200 {
		if got := fill(fmt.Sprint("user", i)); got != 100 {
			t.Fatalf("user %d had %d accepted", i, got)
		}
	}
	if got := fill("late"); got != 0 {
		t.Errorf("a full cluster accepted %d", got)
	}
}
