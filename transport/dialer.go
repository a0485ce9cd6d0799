package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// dialer connects to whichever controller greets it first. NATS's own would try
// them one at a time, and wait out its whole timeout on one that is frozen.
type dialer struct {
	keyring *Keyring
	only    string        // if set, in place of the credential's controllers
	next    int           // the one to try first
	stagger time.Duration // before trying another as well
}

type attempt struct {
	conn  net.Conn
	which int
	err   error
}

// SkipTLSHandshake tells NATS that Dial has done it.
func (*dialer) SkipTLSHandshake() bool { return true }

// Dial fails with an *events.Refusal. NATS calls it from one goroutine at a time.
func (d *dialer) Dial(_, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*d.stagger)
	defer cancel()
	controllers := d.keyring.Credential().Controllers
	if d.only != "" {
		controllers = []string{d.only}
	}
	results := make(chan attempt)
	over := make(chan struct{})
	defer close(over)
	var failures []error
	for started := 0; len(failures) < len(controllers); {
		if started < len(controllers) {
			go d.try(ctx, controllers, (d.next+started)%len(controllers), results, over)
			started++
		}
		select {
		case <-time.After(d.stagger):
		case result := <-results:
			if result.err == nil {
				d.next = result.which + 1
				return result.conn, nil
			}
			failures = append(failures, result.err)
		}
	}
	where := strings.Join(controllers, ", ")
	for _, err := range failures {
		if distrusted(err) {
			return nil, events.Refuse(events.Unauthenticated, "the credential is not valid for the cluster at %s: %v", where, err)
		}
	}
	return nil, events.Refuse(events.Unavailable, "cannot reach a controller at %s: %v", where, failures[0])
}

func (d *dialer) try(ctx context.Context, controllers []string, which int, results chan<- attempt, over <-chan struct{}) {
	conn, err := d.greeted(ctx, controllers[which])
	select {
	case results <- attempt{conn, which, err}:
	case <-over:
		if err == nil {
			_ = conn.Close() // another was first
		}
	}
}

// greeted waits for the server's first byte, because in TLS 1.3 that is when a
// client learns whether its certificate was accepted.
func (d *dialer) greeted(ctx context.Context, address string) (net.Conn, error) {
	conn, err := (&tls.Dialer{Config: d.keyring.TLS()}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	reader := bufio.NewReaderSize(conn, 16)
	if err = conn.SetDeadline(deadline); err == nil {
		_, err = reader.Peek(1)
	}
	if err != nil {
		_ = conn.Close() // it is broken already
		return nil, err
	}
	return peeked{conn, reader}, conn.SetDeadline(time.Time{})
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (c peeked) Read(p []byte) (int, error) { return c.reader.Read(p) }

// distrusted reports whether either end turned down the other's certificate.
func distrusted(err error) bool {
	_, ours := errors.AsType[*tls.CertificateVerificationError](err)
	alert, theirs := errors.AsType[*net.OpError](err)
	return ours || theirs && alert.Op == "remote error"
}
