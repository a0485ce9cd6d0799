package transport

import (
	"cmp"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/durable"
)

// CredentialVersion is the format of a credential file.
const CredentialVersion = 1

// ControllerName is the name that only controllers' certificates carry. Peers
// check it in place of a host name, so that addresses are free to change.
const ControllerName = "controller.weft.invalid"

// Credential is all that a party needs to reach a cluster and be believed.
// The certificates and keys are in PEM.
type Credential struct {
	Version int `json:"version"`
	Route
	Authority    string `json:"authority"`
	Certificate  string `json:"certificate"`
	Key          string `json:"key"`
	AuthorityKey string `json:"authority_key,omitempty"` // controllers only
}

// Route is the way to a cluster.
type Route struct {
	Controllers []string     `json:"controllers"` // host:port
	Bus         *ExternalBus `json:"nats,omitempty"`
}

// PeerPorts lists the ports on which the controllers listen.
func (r Route) PeerPorts() []Port {
	if r.Bus != nil {
		return []Port{WebPort, RaftPort}
	}
	return []Port{BusPort, WebPort, RoutePort, RaftPort}
}

// LoadCredential reads a credential file.
func LoadCredential(path string) (*Credential, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c, err := ParseCredential(data)
	if err != nil {
		return nil, fmt.Errorf("credential %s: %w", path, err)
	}
	return c, nil
}

// ParseCredential reads the contents of a credential file.
func ParseCredential(data []byte) (*Credential, error) {
	c := new(Credential)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, err
	}
	if c.Version != CredentialVersion {
		return nil, fmt.Errorf("it has format version %d; this release reads version %d", c.Version, CredentialVersion)
	}
	_, _, err := c.TLS()
	return c, err
}

// Bytes returns the contents of a credential file.
func (c *Credential) Bytes() []byte {
	data, _ := json.MarshalIndent(c, "", "  ") // strings always marshal
	return append(data, '\n')
}

// Save writes the credential to a file that only its owner can read.
func (c *Credential) Save(path string) error { return durable.WriteFile(path, c.Bytes()) }

// Cluster returns a fingerprint of the cluster's authority.
func (c *Credential) Cluster() string { return clusterOf(c.Authority) }

func clusterOf(authority string) string { return Digest([]byte(authority))[:32] }

// TLS returns the holder's identity, and a configuration for either end of a
// connection on which both ends prove that they belong to the cluster.
func (c *Credential) TLS() (*tls.Config, events.Identity, error) {
	pair, err := tls.X509KeyPair([]byte(c.Certificate), []byte(c.Key))
	if err != nil {
		return nil, events.Identity{}, err
	}
	if _, ok := pair.PrivateKey.(ed25519.PrivateKey); !ok {
		return nil, events.Identity{}, errors.New("its key is not an Ed25519 key")
	}
	block, _ := pem.Decode([]byte(c.Authority))
	root, err := x509.ParseCertificate(cmp.Or(block, new(pem.Block)).Bytes)
	if err != nil {
		return nil, events.Identity{}, errors.New("its authority is not a certificate")
	}
	authority := x509.NewCertPool()
	authority.AddCert(root)
	self, err := IdentityOf(pair.Leaf)
	config := &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{pair},
		RootCAs:      authority,
		ServerName:   ControllerName,
		ClientCAs:    authority,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
	// A node must not be stranded by its own clock. The expiry of a controller's
	// certificate would protect it from little: the authority's key lies beside it.
	if self.Role == events.RoleNode {
		config.Time = func() time.Time { return root.NotAfter.Add(-authorityLife) }
	}
	return config, self, err
}

// IdentityOf reads who a certificate was issued to.
func IdentityOf(certificate *x509.Certificate) (events.Identity, error) {
	id := events.Identity{Name: certificate.Subject.CommonName}
	if roles := certificate.Subject.OrganizationalUnit; len(roles) == 1 {
		id.Role = events.Role(roles[0])
	}
	id.Generation, _ = strconv.ParseUint(certificate.Subject.SerialNumber, 10, 64) // the authority wrote it
	return id, id.Check()
}
