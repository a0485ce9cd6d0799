package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"

	"github.com/weft/weft/transport"
)

// ownCertificate is a file in the controller's directory that an operator may put a certificate chain and its key in.
const ownCertificate = "web.pem"

// servePages serves a port that is for browsers and other programs that have no
// certificate. It is plain HTTP only for a controller whose address is loopback.
func (c *controller) servePages(ctx context.Context, place Place, port transport.Port, handler http.Handler) error {
	var config *tls.Config
	if transport.IsLocal(place.Address) {
		place.Listen = ""
	} else {
		config = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.pagesCertificate}
	}
	listener, err := net.Listen("tcp", place.listenAt(port))
	if err == nil {
		serveHTTP(ctx, listener, config, handler)
	}
	return err
}

// pagesCertificate reads or makes one for each connection, so that none runs out or needs a restart.
func (c *controller) pagesCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	path := filepath.Join(c.dir, ownCertificate)
	certificate, err := tls.LoadX509KeyPair(path, path)
	if errors.Is(err, fs.ErrNotExist) {
		_, certificate, err = c.keys.ForBrowsers(transport.Host(c.address))
	}
	return &certificate, err
}
