package resourcemanager

import (
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/transport"
)

func proxyPath(id yarn.Attempt) string { return "/proxy/" + id.AppName() }

// Proxy shows masters' own pages to those who may read their output. It only
// reads, and unless the cluster is on loopback it will not turn to this machine's.
func (m *Manager) Proxy(onLoopback bool) http.Handler {
	dialer := &net.Dialer{Timeout: 5 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsGlobalUnicast() && (!to.Addr().IsLoopback() || !onLoopback) {
			return errors.New("that is not another machine's address")
		}
		return nil
	}}
	way := &http.Transport{DialContext: dialer.DialContext, ResponseHeaderTimeout: time.Minute, IdleConnTimeout: 30 * time.Second}
	routes := http.NewServeMux()
	routes.Handle("GET /proxy/{app}/{page...}", m.serve(func(v *visit, w http.ResponseWriter, r *http.Request) error {
		id, target, err := v.pagesOf(r.PathValue("app"))
		if err != nil {
			return err
		}
		// All share an origin, so another's scripts could otherwise read the rest with the viewer's rights.
		if v.view.Apps.Get(id.App).User != v.caller.Name {
			w.Header().Set("Content-Security-Policy", "sandbox allow-scripts")
		}
		proxyTo(target, proxyPath(id), v.caller.Name, way).ServeHTTP(w, r)
		return nil
	}))
	return routes
}

func (v *visit) pagesOf(name string) (id yarn.Attempt, target *url.URL, err error) {
	if id, _, err = v.findNamed(name); err != nil {
		return id, nil, err
	}
	_, app, err := v.view.OwnApp(v.caller, id.App)
	switch {
	case err != nil:
		return id, nil, err
	case app.State.Final() || app.Master == nil || app.Master.URL == "" || app.Master.URL == notAvailable:
		return id, nil, events.Refuse(events.NotFound, `%s is %s, and has no pages now; "weft logs %d" shows its output`, name, app.State, id.App)
	}
	text := app.Master.URL
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	if target, err = url.Parse(text); err != nil {
		return id, nil, events.Refuse(events.NotFound, "the master of %s gave no usable address: %v", name, err)
	}
	return id, target, nil
}

func proxyTo(target *url.URL, prefix, user string, way http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: way,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path, r.Out.URL.RawPath = strings.TrimPrefix(r.In.URL.Path, prefix), ""
			r.SetURL(target)
			// The master is not to learn the viewer's token.
			r.Out.Header.Del("Authorization")
			r.Out.Header.Set("Cookie", "proxy-user="+user)
		},
		ModifyResponse: func(response *http.Response) error {
			response.Header.Del("Set-Cookie")
			response.Header.Del("WWW-Authenticate")
			if to, err := response.Location(); err == nil && to.Host == target.Host {
				response.Header.Set("Location", prefix+strings.TrimPrefix(to.RequestURI(), prefix))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			transport.WriteRefusal(w, events.Refuse(events.NodeDown, "the application's master does not answer: %v", err))
		},
	}
}
