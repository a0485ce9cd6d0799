package leader

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func fromBob(call events.Incoming) events.Incoming {
	call.From.Name, call.ReplyTo = "bob", "bob"
	return call
}

// admits reports whether the leader keeps a call, as opposed to saying that it is busy.
func admits(t *testing.T, l *Leader, call events.Incoming, now time.Duration) bool {
	call.Size = len(events.Encode(&call.Call))
	l.Receive(call, events.Stamp{Now: now})
	answers := l.Outbox()
	if len(answers) > 0 && !errors.Is(refusalIn(answers[0]), events.Busy) {
		t.Fatalf("the call was answered at once, with %v", refusalIn(answers[0]))
	}
	return len(answers) == 0
}

// flood makes calls until one is refused, and returns how many were not.
func flood(t *testing.T, l *Leader, now time.Duration, call func(number uint64) events.Incoming) (admitted uint64) {
	for admits(t, l, call(admitted+1), now) {
		if admitted++; admitted == 1_000_000 {
			t.Fatal("the flood is never refused")
		}
	}
	return admitted
}

func TestACommandBehindAFloodIsInTheNextEntry(t *testing.T) {
	for _, size := range []int{1, 100_000, 250_000} {
		l, argument := New(state.New(), events.Stamp{}, nil), strings.Repeat("x", size)
		waiting := flood(t, l, 0, func(session uint64) events.Incoming { return submission(session, argument) })
		if !admits(t, l, fromBob(submission(1, "a")), 0) {
			t.Fatalf("behind %d commands of %d bytes, another user is refused", waiting, size)
		}
		commit(t, l)
		if _, _, err := l.view.FindApp(fromBob(submission(1, "")).From, 0); err != nil || uint64(l.view.LastApp) > waiting/2 {
			t.Errorf("of %d commands of %d bytes the entry took %d; of the other user's: %v", waiting, size, l.view.LastApp, err)
		}
	}
}

func TestAFloodOfWatchesShutsOutOnlyItsSenderAndOnlyWhileItLasts(t *testing.T) {
	l := New(state.New(), events.Stamp{}, nil)
	watch := submission(1, "a")
	l.Receive(watch, events.Stamp{})
	commit(t, l)
	watch.What.Body = &events.Watch{App: 1, Hold: events.MaxHold}
	for now := time.Duration(0); now <= events.MaxHold; now += events.MaxHold {
		held := flood(t, l, now, func(uint64) events.Incoming { return watch })
		if held != maxHeldByOne || !admits(t, l, fromBob(watch), now) {
			t.Fatalf("at %v, one user had %d watches held, or another was refused", now, held)
		}
		if l.Tick(events.Stamp{Now: now + events.MaxHold}, true); len(l.Outbox()) != maxHeldByOne+1 {
			t.Fatal("not every watch was answered")
		}
	}
}

func TestAFloodOfSessionsIsPacedAndOpenOnesGoOn(t *testing.T) {
	l := New(state.New(), events.Stamp{}, nil)
	var session uint64
	open := func(uint64) events.Incoming {
		if session++; session%500 == 0 { // so that the queue is never what refuses
			commit(t, l)
		}
		return submission(session, "a")
	}
	if first, later := flood(t, l, 0, open), flood(t, l, time.Second, open); first != 20_000 || later != 100 {
		t.Errorf("%d sessions were opened at once, and %d a second later", first, later)
	}
	again := submission(1, "a")
	if again.Ticket.Sequence++; !admits(t, l, again, time.Second) || !admits(t, l, fromBob(again), time.Second) {
		t.Error("an open session, or another user's new one, was refused")
	}
}
