package fair

import "github.com/weft/weft/events"

const (
	queueBytes  = 64 << 20
	callerBytes = 8 << 20
	// turnBytes is what a caller earns in each round, and the least that a message counts as.
	turnBytes = 512
)

// Queue holds messages, and gives each caller an equal rate of bytes by deficit
// round robin. One caller's messages keep their order.
type Queue[T any] struct {
	shares Shares
	lines  map[events.Identity]*line[T]
	round  []*line[T] // none is empty
}

type line[T any] struct {
	caller  events.Identity
	credit  int
	waiting []sized[T]
}

type sized[T any] struct {
	message T
	size    int
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] {
	return &Queue[T]{shares: NewShares(queueBytes, callerBytes), lines: map[events.Identity]*line[T]{}}
}

// Empty reports whether no message waits.
func (q *Queue[T]) Empty() bool { return len(q.round) == 0 }

// Push adds a message, unless its caller has its share of the queue already.
func (q *Queue[T]) Push(caller events.Identity, size int, message T) bool {
	size = max(size, turnBytes)
	if !q.shares.Take(caller, size) {
		return false
	}
	l := q.lines[caller]
	if l == nil {
		l = &line[T]{caller: caller}
		q.lines[caller], q.round = l, append(q.round, l)
	}
	l.waiting = append(l.waiting, sized[T]{message, size})
	return true
}

// Peek returns what Pop would. The queue must not be empty.
func (q *Queue[T]) Peek() T { return q.due().waiting[0].message }

// Pop removes the message whose turn it is. The queue must not be empty.
func (q *Queue[T]) Pop() T {
	l := q.due()
	first := l.waiting[0]
	l.waiting[0] = sized[T]{}
	l.waiting, l.credit = l.waiting[1:], l.credit-first.size
	q.shares.Return(l.caller, first.size)
	if len(l.waiting) == 0 {
		delete(q.lines, l.caller)
		q.round = q.round[1:]
	}
	return first.message
}

// due goes round until the first line has earned its first message.
func (q *Queue[T]) due() *line[T] {
	for {
		l := q.round[0]
		if l.credit >= l.waiting[0].size {
			return l
		}
		l.credit += turnBytes
		q.round = append(q.round[1:], l)
	}
}
