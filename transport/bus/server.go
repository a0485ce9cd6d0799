// Package bus is the controllers' side of the transport: a NATS server embedded
// in each and clustered with the others, or else an external NATS cluster. It is
// apart from package transport so that clients do not link the server.
package bus

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"sync"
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
	self := config.Keyring.Self()
	options := &server.Options{
		ServerName: fmt.Sprint(self.Name, "-", self.Generation), NoSigs: true, NoSystemAccount: true,
		// Clients come through the door. The server starts no routes without a listener of its own, at which the gate admits nobody.
		Host: "127.0.0.1", Port: server.RANDOM_PORT,
		TLSConfig: config.Keyring.TLS(), TLSTimeout: 10, AuthTimeout: 10,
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

// gate admits a connection as whomever its token was made for: the controller
// itself, or a client whose certificate the door has checked.
type gate struct{ expected sync.Map }

// party is what a certificate says.
type party struct {
	id    events.Identity
	until time.Time
}

func (g *gate) expect(who party) (token string, withdraw func()) {
	token = rand.Text()
	g.expected.Store(token, who)
	return token, func() { g.expected.Delete(token) }
}

func (g *gate) Check(client server.ClientAuthentication) bool {
	found, _ := g.expected.Load(client.GetOpts().Token)
	who, ok := found.(party)
	if ok {
		client.RegisterUser(&server.User{Username: who.id.String(), Permissions: permissionsOf(who.id), ConnectionDeadline: who.until})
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
	who, err := certified(peer.GetTLSConnectionState())
	return err == nil && who.id.Role == events.RoleController
}

func certified(state *tls.ConnectionState) (party, error) {
	if state == nil || len(state.VerifiedChains) == 0 {
		return party{}, errors.New("there is no certificate")
	}
	id, err := transport.IdentityOf(state.PeerCertificates[0])
	return party{id, state.PeerCertificates[0].NotAfter}, err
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
