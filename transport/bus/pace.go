package bus

import (
	"bytes"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/weft/weft/events"
)

const (
	bytesPerSecond = 32 << 20
	burstBytes     = 16 << 20
	// lineBytes is added for each line of NATS's protocol, of which a message has two, since small ones cost the most.
	lineBytes = 512
)

// paces holds each caller to one rate over all its connections.
type paces struct {
	mu       sync.Mutex
	byCaller map[events.Identity]*pace
}

type pace struct {
	*rate.Limiter
	connections int
}

// join returns a function that waits until a new connection may pass on what it has read.
func (p *paces) join(caller events.Identity) (wait func([]byte), leave func()) {
	if caller.Role == events.RoleController { // it speaks for many
		return func([]byte) {}, func() {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.byCaller[caller]
	if own == nil {
		own = &pace{Limiter: rate.NewLimiter(bytesPerSecond, burstBytes)}
		p.byCaller[caller] = own
	}
	own.connections++
	return own.wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if own.connections--; own.connections == 0 {
			delete(p.byCaller, caller)
		}
	}
}

func (p *pace) wait(read []byte) { time.Sleep(p.delay(time.Now(), read)) }

func (p *pace) delay(now time.Time, read []byte) time.Duration {
	return p.ReserveN(now, len(read)+lineBytes*bytes.Count(read, []byte("\r\n"))).DelayFrom(now)
}
