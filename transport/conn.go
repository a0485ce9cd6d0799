package transport

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

// Conn is a client's or an agent's connection to the controllers. It
// reconnects by itself for as long as it is open, and is safe for concurrent use.
type Conn struct {
	nc          *nats.Conn
	self        events.Identity
	controllers []string
	inbox       string

	seen   atomic.Uint64 // the latest entry that any answer reflected
	jitter atomic.Int64

	mu       sync.Mutex
	calls    map[string]*pending
	lastCall uint64
	tickets  []events.Ticket // sessions that are not in use
	dialErr  error
}

// Dial connects in the background. If no controller can be reached, calls say so.
func Dial(credential *Credential) (*Conn, error) {
	config, self, err := credential.TLS()
	if err != nil {
		return nil, err
	}
	if len(credential.Controllers) == 0 {
		return nil, errors.New("the credential lists no controllers")
	}
	c := &Conn{self: self, controllers: credential.Controllers, inbox: Inbox(self) + rand.Text() + ".", calls: map[string]*pending{}}
	// A frozen controller is noticed only by pings, and agents are too many to send them often.
	ping := 200 * time.Millisecond
	if self.Role == events.RoleNode {
		ping = 10 * time.Second
	}
	c.nc, err = nats.Connect("tls://"+strings.Join(credential.Controllers, ",tls://"),
		nats.Secure(config), nats.TLSHandshakeFirst(), nats.Timeout(2*time.Second),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(c.reconnectDelay),
		nats.SetCustomDialer(dialer{c}),
		nats.ReconnectBufSize(-1), // or a call that had given up would be sent later
		nats.PingInterval(ping), nats.MaxPingsOutstanding(3),
		nats.ConnectHandler(func(*nats.Conn) { c.connected() }),
		nats.ReconnectHandler(func(*nats.Conn) { c.connected() }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { c.failedToConnect(err) }),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // a dropped message is a lost one
	)
	if err != nil {
		return nil, err
	}
	if _, err = c.nc.Subscribe(c.inbox+"*", c.answered); err == nil {
		_, err = c.nc.Subscribe(NewLeader, func(*nats.Msg) { c.signalAll(PathChanged) })
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Self returns who the connection speaks for.
func (c *Conn) Self() events.Identity { return c.self }

// Close ends the connection. Calls in progress fail.
func (c *Conn) Close() {
	c.nc.Close()
	c.signalAll(PathChanged)
}

// Reconnect moves to another controller.
func (c *Conn) Reconnect() {
	if c.nc.IsConnected() {
		_ = c.nc.ForceReconnect() // fails only once closed
	}
}

// SetJitter delays each attempt to reconnect by up to the given time, so that
// thousands of handshakes do not compete with an election.
func (c *Conn) SetJitter(jitter time.Duration) { c.jitter.Store(int64(jitter)) }

func (c *Conn) reconnectDelay(rounds int) time.Duration {
	return min(time.Duration(rounds-1)*firstPause, longestPause)
}

type dialer struct{ *Conn }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	if jitter := uint64(d.jitter.Load()); jitter > 0 {
		time.Sleep(time.Duration(RandomID() % jitter))
	}
	return net.DialTimeout(network, address, 2*time.Second)
}

func (c *Conn) connected() {
	c.failedToConnect(nil)
	c.signalAll(PathChanged)
}

func (c *Conn) failedToConnect(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dialErr = err
}

// whyOffline explains a missing connection, and says whether trying again could help.
func (c *Conn) whyOffline() (refusal *events.Refusal, final bool) {
	if c.nc.IsClosed() {
		return events.Refuse(events.Unavailable, "the connection is closed"), true
	}
	c.mu.Lock()
	err := c.dialErr
	c.mu.Unlock()
	if err == nil {
		err = c.nc.LastError()
	}
	where := strings.Join(c.controllers, ", ")
	if distrusted(err) {
		return events.Refuse(events.Unauthenticated, "the credential is not valid for the cluster at %s: %v", where, err), true
	}
	message := fmt.Sprintf("cannot reach a controller at %s", where)
	if err != nil {
		message += ": " + err.Error()
	}
	return events.Refuse(events.Unavailable, "%s", message), false
}

// distrusted reports whether either end turned down the other's certificate.
func distrusted(err error) bool {
	_, ours := errors.AsType[*tls.CertificateVerificationError](err)
	alert, theirs := errors.AsType[*net.OpError](err)
	return ours || theirs && alert.Op == "remote error" || errors.Is(err, nats.ErrAuthorization)
}
