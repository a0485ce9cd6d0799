package fair

import (
	"fmt"
	"testing"

	"github.com/weft/weft/events"
)

func user(name any) events.Identity {
	return events.Identity{Role: events.RoleUser, Name: fmt.Sprint(name)}
}

func TestTheLastRoomGoesToThoseWhoHoldLeast(t *testing.T) {
	shares := NewShares(1000, 300)
	for _, want := range []int{300, 300, 200, 100, 50} {
		caller := user(len(shares.held))
		for shares.Take(caller, 1) {
		}
		if got := shares.Held(caller); got != want {
			t.Fatalf("%s took %d, not %d", caller, got, want)
		}
	}
	if shares.Return(user(1), 300); !shares.Take(user(2), 1) || len(shares.held) != 4 {
		t.Errorf("after one returned all, the shares are %+v", shares)
	}
}

func TestCallersGetEqualBytesAndKeepTheirOrder(t *testing.T) {
	type message struct{ size, number int }
	q, sizes := NewQueue[message](), []int{100_000, 3000, turnBytes}
	for _, size := range sizes {
		for number := 0; q.Push(user(size), size, message{size, number}); {
			number++
		}
	}
	served := map[int]int{}
	for !q.Empty() {
		next := q.Peek()
		if q.Pop() != next || next.number*next.size != served[next.size] {
			t.Fatalf("%+v came after %d bytes of its caller", next, served[next.size])
		}
		served[next.size] += next.size
		for _, other := range sizes {
			if served[other] < callerBytes && served[next.size] > served[other]+other+turnBytes {
				t.Fatalf("the bytes served, by size of message, are %v", served)
			}
		}
	}
	if served[turnBytes] != callerBytes || q.shares.free != queueBytes || len(q.lines) > 0 {
		t.Errorf("after serving %v, %+v is left", served, q)
	}
}
