package bus

import (
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/internal/fair"
	"github.com/weft/weft/transport"
)

// turns stands between a subscription and the decoding of its messages. When a
// subscription falls behind, NATS drops everyone's messages alike, heartbeats
// included. This keeps it empty, and drops only those of whoever floods it.
type turns struct {
	mu      sync.Mutex
	waiting *fair.Queue[*nats.Msg]
	arrived chan struct{}
}

func (b *Bus) subscribeInTurns(subject string, handle func(*nats.Msg)) (*nats.Subscription, error) {
	t := &turns{waiting: fair.NewQueue[*nats.Msg](), arrived: make(chan struct{}, 1)}
	subscription, err := b.nc.Subscribe(subject, t.add)
	if err != nil {
		return nil, err
	}
	subscription.SetClosedHandler(func(string) { close(t.arrived) }) // it follows the last add
	go func() {
		for range t.arrived {
			for message := t.next(); message != nil && subscription.IsValid(); message = t.next() {
				handle(message)
			}
		}
	}()
	return subscription, nil
}

// add sends no refusal, which would cost more than the message. The caller repeats it as if it were lost.
func (t *turns) add(message *nats.Msg) {
	from := transport.Sender(message.Subject)
	t.mu.Lock()
	t.waiting.Push(from, message.Size(), message)
	t.mu.Unlock()
	select {
	case t.arrived <- struct{}{}:
	default:
	}
}

func (t *turns) next() *nats.Msg {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting.Empty() {
		return nil
	}
	return t.waiting.Pop()
}
