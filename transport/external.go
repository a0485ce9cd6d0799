package transport

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/weft/weft/events"
)

// ExternalBus is a NATS cluster that takes the place of the controllers' own.
// Its servers ask the controllers whom to admit.
type ExternalBus struct {
	Servers   []string `json:"servers"`             // host:port
	Authority string   `json:"authority,omitempty"` // of their certificates, in PEM, unless the system knows it
}

// Check refuses a bus that could not be connected to.
func (b *ExternalBus) Check() error {
	for _, server := range b.Servers {
		if host, port, err := net.SplitHostPort(server); err != nil || host == "" || port == "" || strings.ContainsAny(server, "@/") {
			return fmt.Errorf("the NATS server %q must be HOST:PORT", server)
		}
	}
	return b.Secure(new(nats.Options))
}

// URL lists the servers for nats.Connect.
func (b *ExternalBus) URL() string { return "tls://" + strings.Join(b.Servers, ",tls://") }

// Secure has a connection insist on TLS, and check the servers' certificates.
func (b *ExternalBus) Secure(options *nats.Options) error {
	options.Secure, options.TLSConfig = true, &tls.Config{MinVersion: tls.VersionTLS12}
	if b.Authority != "" {
		if options.TLSConfig.RootCAs = x509.NewCertPool(); !options.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(b.Authority)) {
			return errors.New("the authority of the NATS servers is not a certificate in PEM")
		}
	}
	return nil
}

// challenge keeps a signature for NATS from being good for anything else.
func challenge(nonce []byte) []byte { return append([]byte("weft bus challenge\x00"), nonce...) }

// ProveSelf answers a server's challenge with the certificate and a signature by its key.
func (k *Keyring) ProveSelf(options *nats.Options) (err error) {
	// NATS signs only for a connection that names an nkey. This one is nobody's.
	name, err := nkeys.Encode(nkeys.PrefixByteUser, k.Certificate().Leaf.PublicKey.(ed25519.PublicKey))
	options.Nkey = string(name)
	options.SignatureCB = func(nonce []byte) ([]byte, error) {
		certificate := k.Certificate()
		return append(ed25519.Sign(certificate.PrivateKey.(ed25519.PrivateKey), challenge(nonce)), certificate.Leaf.Raw...), nil
	}
	return err
}

// Proven checks what ProveSelf sent, and returns who sent it and until when that holds.
func (k *Keyring) Proven(nonce, proof string) (id events.Identity, until time.Time, err error) {
	data, err := base64.RawURLEncoding.DecodeString(proof)
	if err != nil || nonce == "" || len(data) < ed25519.SignatureSize {
		return id, until, errors.New("it showed no Weft credential")
	}
	certificate, err := x509.ParseCertificate(data[ed25519.SignatureSize:])
	if err == nil {
		_, err = certificate.Verify(x509.VerifyOptions{Roots: k.held.Load().tls.ClientCAs, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	if err == nil {
		err = certificate.CheckSignature(x509.PureEd25519, challenge([]byte(nonce)), data[:ed25519.SignatureSize])
	}
	if err == nil {
		id, err = IdentityOf(certificate)
		until = certificate.NotAfter
	}
	return id, until, err
}
