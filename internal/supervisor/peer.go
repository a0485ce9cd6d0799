//go:build linux

package supervisor

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	// maxBacklog is how many statuses may wait for a client that does not read.
	// Past that it is dropped, and learns everything when it connects again.
	maxBacklog = 1 << 20
	// farewellTimeout is how long the last statuses wait for a slow client.
	farewellTimeout = time.Second
)

// peer is the supervisor's end of a client's connection. Reading and writing
// have a goroutine each, so neither waits for the other or holds up the loop.
type peer struct {
	conn *net.UnixConn
	wake chan struct{} // closed when nothing more will be posted

	mu      sync.Mutex
	backlog []Status
}

// read passes requests on until the client or the supervisor is done.
func (p *peer) read(requests chan<- request, done <-chan struct{}) {
	for {
		var r request
		if err := readFrame(p.conn, &r); err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, net.ErrClosed) {
				slog.Warn("dropped a client", "error", err)
			}
			return
		}
		select {
		case requests <- r:
		case <-done:
			return
		}
	}
}

// write sends the snapshot and then whatever is posted. A failure leaves the
// connection open, since requests of a client that has left may still be unread.
func (p *peer) write(snapshot []Status) {
	err := p.report(snapshot)
	for range p.wake {
		p.mu.Lock()
		statuses := p.backlog
		p.backlog = nil
		p.mu.Unlock()
		if err == nil && len(statuses) > 0 {
			err = p.report(statuses)
		}
	}
	closeOrWarn(p.conn)
}

func (p *peer) report(statuses []Status) error {
	for {
		n := min(len(statuses), maxBatch)
		more := n < len(statuses)
		if err := writeFrame(p.conn, report{Statuses: statuses[:n], More: more}); err != nil || !more {
			return err
		}
		statuses = statuses[n:]
	}
}

// post never blocks. It reports whether the client is keeping up.
func (p *peer) post(statuses []Status) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backlog = append(p.backlog, statuses...)
	nudge(p.wake)
	return len(p.backlog) <= maxBacklog
}

// hangUp closes the connection once the backlog is sent, or has had its chance.
func (p *peer) hangUp() {
	warn("cannot set a deadline", p.conn.SetWriteDeadline(time.Now().Add(farewellTimeout)))
	close(p.wake)
}

// nudge wakes the receiver of a channel with room for one, without waiting.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
