package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weft/weft/events"
)

const (
	authorityLife = 100 * 365 * 24 * time.Hour
	// backdating makes a certificate good at once, however wrong the clock of
	// whoever made it or checks it. Only its end protects anything.
	backdating = authorityLife / 2
)

// Authority issues a cluster's credentials.
type Authority struct {
	certificatePEM, keyPEM string
	certificate            *x509.Certificate
	key                    ed25519.PrivateKey
}

// NewAuthority founds the identity of a new cluster.
func NewAuthority() (*Authority, error) {
	key := newKey()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Weft cluster " + rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	certificate, err := (&Authority{certificate: template, key: key.private}).sign(template, key.public, authorityLife)
	if err != nil {
		return nil, err
	}
	return (&Credential{Authority: certificate, AuthorityKey: key.pem}).Issuer()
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
	key, ok := pair.PrivateKey.(ed25519.PrivateKey)
	if !ok {
		return nil, errors.New("the cluster's authority does not have an Ed25519 key")
	}
	return &Authority{c.Authority, c.AuthorityKey, pair.Leaf, key}, nil
}

// Issue makes a key and its credential.
func (a *Authority) Issue(who events.Enrolment, route Route) (*Credential, error) {
	key := newKey()
	credential, err := a.Admit(who, key.public, route)
	if err == nil {
		credential.Key = key.pem
	}
	return credential, err
}

// Admit makes all of a credential but its private key, which the holder has.
func (a *Authority) Admit(who events.Enrolment, public ed25519.PublicKey, route Route) (c *Credential, err error) {
	id := who.Identity
	if err := id.Check(); err != nil {
		return nil, err
	}
	if err := CheckKey(public); err != nil {
		return nil, err
	}
	c = &Credential{Version: CredentialVersion, Route: route, Authority: a.certificatePEM}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: id.Name, OrganizationalUnit: []string{string(id.Role)}, SerialNumber: strconv.FormatUint(id.Generation, 10)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if id.Role == events.RoleController {
		template.DNSNames = []string{ControllerName}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		c.AuthorityKey = a.keyPEM
	}
	c.Certificate, err = a.sign(template, public, who.Life)
	return c, err
}

// CheckKey refuses what is not a public key.
func CheckKey(public []byte) error {
	if len(public) != ed25519.PublicKeySize {
		return events.Refuse(events.Invalid, "the key is not an Ed25519 public key")
	}
	return nil
}

func (a *Authority) sign(template *x509.Certificate, public ed25519.PublicKey, life time.Duration) (string, error) {
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-backdating), now.Add(life)
	certificate, err := x509.CreateCertificate(rand.Reader, template, a.certificate, public, a.key)
	return toPEM("CERTIFICATE", certificate), err
}

// Certificate returns the authority's own, in DER.
func (a *Authority) Certificate() []byte { return a.certificate.Raw }

// Cluster returns the authority's fingerprint.
func (a *Authority) Cluster() string { return clusterOf(a.certificatePEM) }

// Derive returns a 32-byte key for one purpose. Every controller gets the same.
func (a *Authority) Derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, a.key.Seed(), nil, "weft "+purpose, 32) // fails only for another length
	return key
}

type keyPair struct {
	public  ed25519.PublicKey
	private ed25519.PrivateKey
	pem     string
}

func newKey() keyPair {
	public, private, _ := ed25519.GenerateKey(nil) // the system's source cannot fail
	der, _ := x509.MarshalPKCS8PrivateKey(private) // nor this, for such a key
	return keyPair{public, private, toPEM("PRIVATE KEY", der)}
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
