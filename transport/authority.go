package transport

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft/events"
)

const (
	certificateLife = 10 * 365 * 24 * time.Hour
	clockSlack      = 24 * time.Hour // a machine whose clock is behind still accepts a new certificate
)

// Authority issues a cluster's credentials.
type Authority struct {
	certificatePEM, keyPEM string
	pair                   tls.Certificate
}

// NewAuthority founds the identity of a new cluster.
func NewAuthority() (*Authority, error) {
	certificate, key, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Weft cluster " + rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil, nil)
	if err != nil {
		return nil, err
	}
	return (&Credential{Authority: certificate, AuthorityKey: key}).Issuer()
}

// Issuer returns the authority that a controller's credential holds.
func (c *Credential) Issuer() (*Authority, error) {
	if c.AuthorityKey == "" {
		return nil, errors.New("this is not a controller's credential")
	}
	pair, err := tls.X509KeyPair([]byte(c.Authority), []byte(c.AuthorityKey))
	if err != nil {
		return nil, fmt.Errorf("the cluster's authority: %w", err)
	}
	return &Authority{c.Authority, c.AuthorityKey, pair}, nil
}

// Issue makes a credential for the cluster at the given addresses.
func (a *Authority) Issue(id events.Identity, controllers []string) (*Credential, error) {
	if err := id.Check(); err != nil {
		return nil, err
	}
	c := &Credential{Version: CredentialVersion, Controllers: controllers, Authority: a.certificatePEM}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: id.Name, OrganizationalUnit: []string{string(id.Role)}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if id.Role == events.RoleController {
		template.DNSNames = []string{ControllerName}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		c.AuthorityKey = a.keyPEM
	}
	var err error
	c.Certificate, c.Key, err = sign(template, a.pair.Leaf, a.pair.PrivateKey)
	return c, err
}

// sign makes a key and its certificate, which signs itself if there is no parent.
func sign(template, parent *x509.Certificate, parentKey crypto.PrivateKey) (certificatePEM, keyPEM string, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	if parent == nil {
		parent, parentKey = template, private
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSlack), time.Now().Add(certificateLife)
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, public, parentKey)
	if err != nil {
		return "", "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	return toPEM("CERTIFICATE", certificate), toPEM("PRIVATE KEY", key), err
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
