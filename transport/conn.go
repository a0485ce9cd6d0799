package transport

import (
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

// Conn is a client's or an agent's connection to the controllers. It
// reconnects by itself for as long as it is open, and is safe for concurrent use.
type Conn struct {
	nc    *nats.Conn
	self  events.Identity
	inbox string

	seen            atomic.Uint64 // the latest entry that any answer reflected
	jitter          atomic.Uint64
	offline         atomic.Pointer[events.Refusal] // why, or nil while connected
	closed, probing atomic.Bool

	mu       sync.Mutex
	calls    map[string]*pending
	lastCall uint64
	tickets  []events.Ticket // sessions that are not in use
}

// Dial connects, or goes on trying in the background while calls say why it cannot.
func Dial(credential *Credential) (*Conn, error) {
	config, self, err := credential.TLS()
	if err != nil {
		return nil, err
	}
	if len(credential.Controllers) == 0 {
		return nil, errors.New("the credential lists no controllers")
	}
	c := &Conn{self: self, inbox: Inbox(self) + rand.Text() + ".", calls: map[string]*pending{}}
	// A frozen controller is noticed only by pings. Agents are too many to send
	// them often, and notice by their heartbeats.
	ping, stagger := 200*time.Millisecond, 200*time.Millisecond
	if self.Role == events.RoleNode {
		ping, stagger = time.Minute, time.Second
	}
	dialer := &dialer{config, credential.Controllers, int(RandomID() % uint64(len(credential.Controllers))), stagger}
	c.nc, err = nats.Connect("tls://"+ControllerName,
		nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.Timeout(10*stagger),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(c.reconnectDelay),
		nats.ReconnectBufSize(-1), // or a call that had given up would be sent later
		nats.PingInterval(ping), nats.MaxPingsOutstanding(3),
		nats.ConnectHandler(c.connected), nats.ReconnectHandler(c.connected),
		nats.DisconnectErrHandler(c.disconnected), nats.ReconnectErrHandler(c.disconnected),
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
	c.closed.Store(true)
	c.signalAll(PathChanged)
	c.nc.Close()
}

// Reconnect moves to the next controller.
func (c *Conn) Reconnect() {
	if c.offline.Load() == nil {
		_ = c.nc.ForceReconnect() // fails only once closed
	}
}

func (c *Conn) probe() {
	defer c.probing.Store(false)
	if errors.Is(c.nc.FlushTimeout(firstSilence+time.Duration(c.jitter.Load())), nats.ErrTimeout) {
		c.Reconnect()
	}
}

// SetJitter delays each attempt to reconnect by up to the given time, so that
// thousands of handshakes do not compete with an election.
func (c *Conn) SetJitter(jitter time.Duration) { c.jitter.Store(uint64(jitter)) }

func (c *Conn) reconnectDelay(attempt int) time.Duration {
	return min(time.Duration(attempt-1)*firstPause/2, longestPause) + time.Duration(RandomID()%(c.jitter.Load()+1))
}

func (c *Conn) connected(*nats.Conn) {
	c.offline.Store(nil)
	c.signalAll(PathChanged)
}

var errDisconnected = events.Refuse(events.Unavailable, "the connection to the controllers is down")

func (c *Conn) disconnected(_ *nats.Conn, err error) {
	why := errDisconnected
	errors.As(err, &why)
	c.offline.Store(why)
}

// publish sends a message, or says why not and whether trying again is useless.
func (c *Conn) publish(prefix, replyTo string, data []byte) (why *events.Refusal, final bool) {
	if c.closed.Load() {
		return events.Refuse(events.Unavailable, "the connection is closed"), true
	}
	// NATS holds its lock while it dials, so it is not even asked then.
	if why = c.offline.Load(); why == nil && c.nc.PublishMsg(&nats.Msg{Subject: prefix + identityTokens(c.self), Reply: replyTo, Data: data}) != nil {
		why = errDisconnected
	}
	return why, why != nil && why.Code == events.Unauthenticated
}
