// Package bus is the controllers' side of the transport: a NATS server embedded
// in each, clustered with the others. It is apart from package transport so
// that clients do not link the server.
package bus

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// Config says where a controller's server listens, and where its peers' do.
type Config struct {
	Credential            *transport.Credential
	Host                  string
	ClientPort, RoutePort int
	PeerRoutes            []string // host:port
}

func startServer(config Config, gate *gate) (*server.Server, error) {
	tls, _, err := config.Credential.TLS()
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		ServerName: gate.self.Name, NoSigs: true, NoSystemAccount: true,
		Host: config.Host, Port: config.ClientPort,
		TLSConfig: tls, TLSHandshakeFirst: true, TLSTimeout: 10, AuthTimeout: 10,
		MaxPayload: events.MaxReplyBytes, MaxSubs: 64,
		CustomClientAuthentication: gate, CustomRouterAuthentication: routeGate{},
	}
	if len(config.PeerRoutes) > 0 {
		options.Cluster = server.ClusterOpts{
			Name: "weft", Host: config.Host, Port: config.RoutePort,
			TLSConfig: tls.Clone(), TLSTimeout: 5, AuthTimeout: 5, NoAdvertise: true, PoolSize: -1,
			PingInterval: time.Second, MaxPingsOut: 3, // or a frozen peer's subscriptions linger
		}
	}
	for _, peer := range config.PeerRoutes {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: peer})
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	log := &serverLog{fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	select {
	case err = <-log.fatal:
	default:
		if !s.ReadyForConnections(30 * time.Second) {
			err = errors.New("the NATS server did not start")
		}
	}
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return s, nil
}

// gate admits a connection as whoever its certificate names.
type gate struct {
	self  events.Identity
	token string // for the controller's own connection, which has no TLS
}

func newGate(self events.Identity) *gate { return &gate{self, rand.Text()} }

func (g *gate) Check(client server.ClientAuthentication) bool {
	id, ok := certified(client)
	if !ok && subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(g.token)) == 1 {
		id, ok = g.self, true
	}
	if !ok {
		return false
	}
	publish, subscribe := transport.Subjects(id)
	permissions := &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
	if id.Role == events.RoleNode { // only controllers can ask it anything
		permissions.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: time.Minute}
	}
	client.RegisterUser(&server.User{Username: id.String(), Permissions: permissions})
	return true
}

// routeGate admits only controllers as peers: clients' certificates come from
// the same authority, and a peer reads all traffic.
type routeGate struct{}

func (routeGate) Check(peer server.ClientAuthentication) bool {
	id, ok := certified(peer)
	return ok && id.Role == events.RoleController
}

func certified(client server.ClientAuthentication) (events.Identity, bool) {
	state := client.GetTLSConnectionState()
	if state == nil || len(state.VerifiedChains) == 0 {
		return events.Identity{}, false
	}
	id, err := transport.IdentityOf(state.PeerCertificates[0])
	return id, err == nil
}

// serverLog sends the server's log to slog, and catches a failure to listen.
type serverLog struct{ fatal chan error }

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

func (*serverLog) Warnf(format string, args ...any) {
	slog.Warn(fmt.Sprintf(format, args...), "in", "nats")
}

func (l *serverLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
