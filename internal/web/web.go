// Package web is the HTTP API and the pages that use it: a thin adapter, with
// the rights that the same person has on the command line.
package web

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Cluster is the controller that serves the API. A time of zero is the present.
type Cluster interface {
	// Authenticate says who sent a request, if their credential is still good.
	Authenticate(*http.Request) (events.Identity, error)
	ViewAt(ctx context.Context, at events.WallTime) (*state.State, events.Stamp, error)
	// Ask sends a body to the leader in a caller's name.
	Ask(ctx context.Context, caller events.Identity, at events.WallTime, body events.Body, result any) error
	Controllers(context.Context) []events.ControllerInfo
	// Origins are those of every controller's pages.
	Origins() []string
	Samples(from, until events.WallTime, most int) []events.Sample
	HistoryFrom() events.WallTime
}

//go:embed ui
var embedded embed.FS

// Pages serves the UI, which holds no data and so needs no credential.
func Pages(cluster Cluster) http.Handler {
	ui, _ := fs.Sub(embedded, "ui") // the path is valid
	files := http.FileServerFS(ui)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "+
			"connect-src 'self' "+strings.Join(cluster.Origins(), " "))
		w.Header().Set("Cache-Control", "no-cache")
		files.ServeHTTP(w, r)
	})
}

// OwnOrigins refuses requests that other sites' pages make. Those of the other
// controllers are let in, so that a page outlives the controller that served it.
func OwnOrigins(cluster Cluster, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), r.Header.Get("Origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Vary", "Origin")
		if _, host, _ := strings.Cut(origin, "://"); origin == "" || host == r.Host {
			next.ServeHTTP(w, r)
			return
		}
		if !slices.Contains(cluster.Origins(), origin) {
			writeProblem(w, events.Refuse(events.Forbidden, "pages from %.200q may not call this cluster", origin))
			return
		}
		if header.Set("Access-Control-Allow-Origin", origin); r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
		header.Set("Access-Control-Max-Age", "3600")
	})
}
