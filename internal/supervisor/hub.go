//go:build linux

package supervisor

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"
)

const (
	maxClients        = 64
	maxQueuedRequests = 64
	acceptRetryDelay  = 100 * time.Millisecond
)

// hub holds the connected clients. The supervisor's loop receives from its
// channels and is the only caller of its methods.
type hub struct {
	arrivals   chan *net.UnixConn
	requests   chan request
	departures chan *peer

	listener *net.UnixListener
	peers    map[*peer]bool
	deaf     chan struct{}
	writers  sync.WaitGroup
}

func newHub(dir string) (*hub, error) {
	listener, err := listen(dir)
	if err != nil {
		return nil, err
	}
	h := &hub{
		arrivals:   make(chan *net.UnixConn),
		requests:   make(chan request, maxQueuedRequests),
		departures: make(chan *peer),
		listener:   listener,
		peers:      map[*peer]bool{},
		deaf:       make(chan struct{}),
	}
	go h.accept()
	return h, nil
}

func (h *hub) accept() {
	for {
		conn, err := h.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			warn("cannot accept a client", err)
			time.Sleep(acceptRetryDelay)
			continue
		}
		if _, err := authenticate(conn, os.Geteuid()); err != nil {
			warn("refused a client", errors.Join(err, conn.Close()))
			continue
		}
		select {
		case h.arrivals <- conn:
		case <-h.deaf:
			closeOrWarn(conn)
		}
	}
}

func (h *hub) welcome(conn *net.UnixConn, snapshot []Status) {
	if len(h.peers) >= maxClients {
		slog.Warn("refused a client: too many are connected", "limit", maxClients)
		closeOrWarn(conn)
		return
	}
	p := &peer{conn: conn, wake: make(chan struct{}, 1)}
	h.peers[p] = true
	h.writers.Go(func() { p.write(snapshot) })
	go func() {
		p.read(h.requests, h.deaf)
		select {
		case h.departures <- p:
		case <-h.deaf:
		}
	}()
}

func (h *hub) broadcast(statuses []Status) {
	for p := range h.peers {
		if !p.post(statuses) {
			slog.Warn("dropped a client that does not read", "backlog", maxBacklog)
			h.drop(p)
		}
	}
}

func (h *hub) drop(p *peer) {
	if h.peers[p] {
		delete(h.peers, p)
		p.hangUp()
	}
}

// stopListening takes no more clients or requests. Broadcasts still go out.
func (h *hub) stopListening() {
	close(h.deaf)
	closeOrWarn(h.listener)
}

func (h *hub) hangUp() {
	for p := range h.peers {
		h.drop(p)
	}
	h.writers.Wait()
}
