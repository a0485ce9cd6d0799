package controller

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// monitor serves metrics and health over HTTPS, until the server is closed.
func (c *controller) monitor(address string, config *tls.Config) (*http.Server, error) {
	listener, err := tls.Listen("tcp", address, config)
	if err != nil {
		return nil, fmt.Errorf("--monitor: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c}, c.commitTimes, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", c.serveReadiness)
	server := &http.Server{Handler: forPeople(routes), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("metrics are no longer served", "error", err)
		}
	}()
	return server, nil
}

// forPeople admits those who could ask the same of the leader.
func forPeople(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := transport.IdentityOf(r.TLS.PeerCertificates[0])
		if err == nil {
			err = events.Admit(caller, &events.GetStatus{})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (c *controller) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case !c.replica.KnowsLeader():
		http.Error(w, "this controller knows of no leader", http.StatusServiceUnavailable)
	case !c.hearsMajority():
		http.Error(w, "this controller does not hear a majority on the bus", http.StatusServiceUnavailable)
	}
}
