package transport

import (
	"cmp"
	"context"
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
	*Keyring
	nc     *nats.Conn
	site   site
	inbox  string
	caller *Caller

	trusted      context.Context
	revoke       context.CancelCauseFunc
	mayHaveMoved chan struct{} // the controllers
	refreshed    chan struct{} // closed after the first try
	unsaved      bool          // the credential's file is behind; for keepUp alone
	stopUpkeep   func()

	jitter          atomic.Uint64
	offline         atomic.Pointer[events.Refusal] // why, or nil while connected
	closed, probing atomic.Bool
	used            atomic.Bool // a controller has answered

	mu       sync.Mutex
	calls    map[string]*pending
	lastCall uint64
}

// Dial connects, or goes on trying in the background while calls say why it cannot.
func Dial(keyring *Keyring) (*Conn, error) { return DialThrough(keyring, "") }

// DialThrough is Dial by way of one controller's server, if the bus is the controllers' own.
func DialThrough(keyring *Keyring, server string) (*Conn, error) {
	if len(keyring.Credential().Controllers) == 0 {
		return nil, errors.New("the credential lists no controllers")
	}
	c := &Conn{
		Keyring: keyring, site: newSite(keyring.TLS()), inbox: Inbox(keyring.self) + rand.Text() + ".", caller: NewCaller(keyring.self, RandomID),
		calls: map[string]*pending{}, mayHaveMoved: make(chan struct{}, 1), stopUpkeep: func() {}, refreshed: make(chan struct{}),
	}
	c.trusted, c.revoke = context.WithCancelCause(context.Background())
	if err := c.connect(server); err != nil {
		return nil, err
	}
	_, answers := c.nc.Subscribe(c.inbox+"*", c.answered)
	_, leaders := c.nc.Subscribe(NewLeader, func(*nats.Msg) { c.signalAll(PathChanged) })
	if err := errors.Join(answers, leaders, c.startUpkeep()); err != nil {
		c.Abort()
		return nil, err
	}
	return c, nil
}

func (c *Conn) connect(server string) (err error) {
	// A frozen controller is noticed only by pings. Agents are too many to send
	// them often, and notice by their heartbeats.
	ping, stagger := 200*time.Millisecond, 200*time.Millisecond
	if c.self.Role == events.RoleNode {
		ping, stagger = time.Minute, time.Second
	}
	url, path := "tls://"+ControllerName, []nats.Option{
		nats.SetCustomDialer(&dialer{c.Keyring, server, int(RandomID() % (1 << 16)), stagger}), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers(),
	}
	if external := c.Credential().Bus; external != nil {
		url, path = external.URL(), []nats.Option{external.Secure, c.ProveSelf}
	}
	c.nc, err = nats.Connect(url, append(path, nats.Timeout(10*stagger),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(c.reconnectDelay),
		nats.ReconnectBufSize(-1), // or a call that had given up would be sent later
		nats.PingInterval(ping), nats.MaxPingsOutstanding(3),
		nats.ConnectHandler(c.connected), nats.ReconnectHandler(c.reconnected),
		nats.DisconnectErrHandler(c.disconnected), nats.ReconnectErrHandler(c.disconnected),
		nats.ErrorHandler(c.failed),
	)...)
	return err
}

// Close ends the connection. Calls in progress fail.
func (c *Conn) Close() {
	if c.path != "" && c.used.Load() {
		select {
		case <-c.refreshed:
		case <-time.After(lastChance):
		}
	}
	c.Abort()
}

// Abort is Close without waiting for the credential to be refreshed.
func (c *Conn) Abort() {
	c.stopUpkeep()
	c.closed.Store(true)
	c.signalAll(PathChanged)
	c.nc.Close()
	c.site.CloseIdleConnections()
}

// OnRevoked calls a function if the leader ever says that the credential has been revoked.
func (c *Conn) OnRevoked(handle func(why error)) {
	context.AfterFunc(c.trusted, func() { handle(context.Cause(c.trusted)) })
}

// Seen returns the latest entry that any answer has reflected.
func (c *Conn) Seen() uint64 { return c.caller.Seen() }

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
	return min(time.Duration(attempt-1)*firstPause/2, longestPause) + c.someJitter()
}

func (c *Conn) someJitter() time.Duration { return time.Duration(RandomID() % (c.jitter.Load() + 1)) }

func (c *Conn) connected(*nats.Conn) {
	c.offline.Store(nil)
	c.signalAll(PathChanged)
}

func (c *Conn) reconnected(nc *nats.Conn) {
	c.connected(nc)
	offer(c.mayHaveMoved, struct{}{})
}

// failed ignores all but a refused connection: a dropped message is a lost one.
func (c *Conn) failed(nc *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrAuthorization) {
		c.disconnected(nc, err)
	}
}

var errDisconnected = events.Refuse(events.Unavailable, "the connection to the controllers is down")

func (c *Conn) disconnected(_ *nats.Conn, err error) {
	why := errDisconnected
	if errors.Is(err, nats.ErrAuthorization) { // an external server does not say why
		why = events.Refuse(events.Unavailable, "NATS refused the connection: the credential is another cluster's, or no controller is up to vouch for it")
	} else if err != nil && !errors.As(err, &why) {
		why = events.Refuse(events.Unavailable, "%s: %v", why.Message, err)
	}
	c.offline.Store(cmp.Or(c.expired(), why))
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
