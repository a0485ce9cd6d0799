// Package bus is the controllers' side of the transport: a NATS server embedded
// in each and clustered with the others, or else an external NATS cluster. It is
// apart from package transport so that clients do not link the server.
package bus

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// Config says where a controller's server listens, and where its peers' do.
type Config struct {
	Keyring *transport.Keyring
	Epoch   uint64 // servers of another are not peers
	Host    string // to listen on
	Address string // at which others reach this controller
	Peers   []string
}

const maxSubscriptions = 64

func startServer(config Config, gate *gate) (*server.Server, error) {
	options := &server.Options{
		ServerName: fmt.Sprint(gate.self.Name, "-", gate.self.Generation), NoSigs: true, NoSystemAccount: true,
		Host: config.Host, Port: transport.BusPort.Number(config.Address),
		TLSConfig: config.Keyring.TLS(), TLSHandshakeFirst: true, TLSTimeout: 10, AuthTimeout: 10,
		MaxPayload: events.MaxReplyBytes, MaxSubs: maxSubscriptions,
		CustomClientAuthentication: gate, CustomRouterAuthentication: routeGate{},
		Cluster: server.ClusterOpts{
			Name: fmt.Sprint("weft-", config.Epoch), Host: config.Host, Port: transport.RoutePort.Number(config.Address),
			TLSConfig: config.Keyring.TLS(), TLSTimeout: 5, AuthTimeout: 5, NoAdvertise: true, PoolSize: -1,
			PingInterval: time.Second, MaxPingsOut: 3, // or a frozen peer's subscriptions linger
			// Two controllers that joined at once know of each other only by gossip.
			Advertise: transport.RoutePort.At(config.Address), ConnectRetries: math.MaxInt32,
		},
	}
	for _, peer := range config.Peers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: transport.RoutePort.At(peer)})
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
	id, until, ok := certified(client)
	if !ok && subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(g.token)) == 1 {
		id, ok = g.self, true
	}
	if ok {
		client.RegisterUser(&server.User{Username: id.String(), Permissions: permissionsOf(id), ConnectionDeadline: until})
	}
	return ok
}

func permissionsOf(id events.Identity) *server.Permissions {
	publish, subscribe := transport.Subjects(id)
	permissions := &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
	if id.Role == events.RoleNode { // only controllers can ask it anything
		permissions.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: time.Minute}
	}
	return permissions
}

// routeGate admits only controllers as peers: clients' certificates come from
// the same authority, and a peer reads all traffic.
type routeGate struct{}

func (routeGate) Check(peer server.ClientAuthentication) bool {
	id, _, ok := certified(peer)
	return ok && id.Role == events.RoleController
}

func certified(client server.ClientAuthentication) (id events.Identity, until time.Time, ok bool) {
	state := client.GetTLSConnectionState()
	if state == nil || len(state.VerifiedChains) == 0 {
		return id, until, false
	}
	id, err := transport.IdentityOf(state.PeerCertificates[0])
	return id, state.PeerCertificates[0].NotAfter, err == nil
}

// serverLog sends the server's log to slog, and catches a failure to listen.
type serverLog struct{ fatal chan error }

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

func (*serverLog) Warnf(format string, args ...any) {
	if !strings.Contains(format, "TLS Handshake First") { // all of Weft's clients do that
		slog.Warn(fmt.Sprintf(format, args...), "in", "nats")
	}
}

func (l *serverLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
