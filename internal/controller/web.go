package controller

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/web"
	"github.com/weft/weft/transport"
)

const leaderPatience = 5 * time.Second

var people = []events.Role{events.RoleAdmin, events.RoleUser}

// request is one that the HTTPS port has admitted.
type request struct {
	*http.Request
	response http.ResponseWriter
	caller   events.Identity
}

// serveWeb serves the HTTPS port, until ctx ends.
func (c *controller) serveWeb(ctx context.Context, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	route := func(pattern string, handle func(request) error, roles ...events.Role) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			caller, err := c.authorize(r, roles)
			if err == nil {
				err = handle(request{r, w, caller})
			}
			if err != nil {
				transport.WriteRefusal(w, err)
			}
		})
	}
	route("GET /healthz", func(request) error { return nil })
	route("GET /readyz", func(request) error { return c.checkReady() })
	route("POST /join", c.serveJoin)
	route("GET /metrics", c.metricsHandler(), people...)
	route("GET /hadoop", c.serveAccess, people...)
	route("GET /token", c.serveToken, people...)
	routes.Handle(web.Root+"/", web.OwnOrigins(adapted{c}, web.API(adapted{c})))
	route("GET /backup", c.serveBackup, events.RoleAdmin)
	route("PUT /files/{user}/{hash}", c.whenReady(onFile(c.putFile)), people...)
	route("POST /files/{user}/{hash}", c.whenReady(onFile(c.spreadFile)), people...)
	route("POST /files/{user}/{hash}/copy", onFile(c.copyFile), events.RoleController)
	route("GET /files/{user}/{hash}", c.whenReady(onFile(c.getFile)), events.RoleNode, events.RoleController)

	config := c.conn.TLS()
	config.ClientAuth = tls.VerifyClientCertIfGiven
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		chain := *c.conn.Certificate() // with the authority's, which a join token names
		chain.Certificate = [][]byte{chain.Certificate[0], c.keys.Certificate()}
		return &chain, nil
	}
	serveHTTP(ctx, listener, config, routes)
	return nil
}

// serveHTTP serves in the background until ctx ends. A request that is then cut short is tried again.
func serveHTTP(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) {
	server := &http.Server{
		Handler: handler, TLSConfig: config, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		HTTP2:    &http.HTTP2Config{SendPingTimeout: time.Minute},
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	serve := server.Serve
	if config != nil {
		serve = func(listener net.Listener) error { return server.ServeTLS(listener, "", "") }
	}
	go func() {
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("a port is no longer served", "address", listener.Addr(), "error", err)
		}
	}()
}

// authorize admits the given roles, or with none anybody.
func (c *controller) authorize(r *http.Request, roles []events.Role) (caller events.Identity, err error) {
	if len(roles) == 0 {
		return caller, nil
	}
	// A connection can outlast its certificate.
	if len(r.TLS.VerifiedChains) == 0 || time.Now().After(r.TLS.PeerCertificates[0].NotAfter) {
		return caller, events.Refuse(events.Unauthenticated, "this needs a valid certificate from the cluster")
	}
	if caller, err = transport.IdentityOf(r.TLS.PeerCertificates[0]); err != nil {
		return caller, err
	}
	if !slices.Contains(roles, caller.Role) {
		return caller, events.Refuse(events.Forbidden, "%s may not %s %.64q", caller, r.Method, r.URL.Path)
	}
	return caller, c.trust(caller)
}

// whenReady keeps a controller that is cut off from serving someone who has since been revoked.
func (c *controller) whenReady(handle func(request) error) func(request) error {
	return func(r request) error {
		if err := c.checkReady(); err != nil {
			return err
		}
		return handle(r)
	}
}

// callLeader makes a call as this controller.
func (c *controller) callLeader(ctx context.Context, body events.Body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	err := c.conn.Call(ctx, body, 0, result)
	if errors.Is(c.trust(c.self), events.Unauthenticated) {
		return events.Refuse(events.Unavailable, "this controller is leaving the cluster")
	}
	return err
}

// catchUp returns once this replica has applied all that has been committed.
func (c *controller) catchUp(ctx context.Context) error {
	if err := c.callLeader(ctx, &events.Confirm{}, nil); err != nil {
		return err
	}
	for index, began := c.conn.Seen(), time.Now(); c.replica.View().Index < index; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > leaderPatience {
			return events.Refuse(events.Unavailable, "this controller is behind the leader")
		}
	}
	return nil
}

func (c *controller) serveJoin(r request) error {
	var join transport.JoinRequest
	_ = http.NewResponseController(r.response).SetReadDeadline(time.Now().Add(leaderPatience)) // both protocols have one
	if err := json.NewDecoder(http.MaxBytesReader(r.response, r.Body, 4096)).Decode(&join); err != nil {
		return events.Refuse(events.Malformed, "that is not a request to join: %v", err)
	}
	if err := join.Check(); err != nil {
		return err
	}
	select {
	case c.joining <- struct{}{}: // so that strangers cannot fill the leader's queue
		defer func() { <-c.joining }()
	default:
		return events.Refuse(events.Unavailable, "too many are joining at once")
	}
	var who events.Enrolment
	enrol := &events.Enrol{Digest: transport.Digest([]byte(join.Secret)), Kind: join.Kind, Name: join.Name, Key: transport.Digest(join.Key)}
	if err := c.callLeader(r.Context(), enrol, &who); err != nil {
		return err
	}
	credential, err := c.keys.Admit(who, join.Key, c.route())
	if err != nil {
		return err
	}
	slog.Info("a party has joined", "who", who.Identity, "from", r.RemoteAddr)
	return json.NewEncoder(r.response).Encode(transport.Welcome{Credential: credential, Epoch: c.epoch})
}
