package transport

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// Token is what a newcomer needs: where a cluster is, how to know it, and a secret to be let in by.
type Token struct {
	Cluster     string
	Secret      string
	Controllers []string
}

// NewToken returns a token that is good once an Invite has given the cluster its digest.
func NewToken(cluster string, controllers []string) Token {
	return Token{cluster, rand.Text(), controllers}
}

func (t Token) String() string {
	return fmt.Sprintf("weft1-%s-%s@%s", t.Cluster, t.Secret, strings.Join(t.Controllers, ","))
}

var tokenText = regexp.MustCompile(`^weft1-([0-9a-f]{32})-([A-Z2-7]{26,64})@(\S+)$`)

// ParseToken reads what String wrote.
func ParseToken(text string) (Token, error) {
	parts := tokenText.FindStringSubmatch(strings.Trim(text, " \t\r\n\ufeff"))
	if parts == nil {
		return Token{}, errors.New("that is not a whole join token; one starts with weft1- and ends with the controllers' addresses")
	}
	controllers, err := ParseAddresses(parts[3])
	return Token{parts[1], parts[2], controllers}, err
}

// Digest returns SHA-256 in hex.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// JoinRequest is the body of a POST to /join.
type JoinRequest struct {
	Secret string      `json:"secret"`
	Kind   events.Role `json:"kind"`
	Name   string      `json:"name"`
	Key    []byte      `json:"key"`
	Proof  []byte      `json:"proof"`
}

func (r *JoinRequest) signed() []byte { return []byte("weft join\x00" + r.Secret) }

// Check refuses a request whose sender lacks the private key. Otherwise a used
// token and a public certificate would pass for a repeat.
func (r *JoinRequest) Check() error {
	if CheckKey(r.Key) != nil || !ed25519.Verify(r.Key, r.signed(), r.Proof) {
		return events.Refuse(events.Unauthenticated, "the request to join is not signed by its key")
	}
	return nil
}

// Welcome answers a JoinRequest.
type Welcome struct {
	Credential *Credential `json:"credential"`
	Epoch      uint64      `json:"epoch"`
}

const joinPatience = 30 * time.Second

// Join trades the token for a credential. The private key is made here, and the
// secret is sent only to a controller of the authority that the token names.
func (t Token) Join(ctx context.Context, kind events.Role, name string) (*Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	key := newKey()
	request := JoinRequest{Secret: t.Secret, Kind: kind, Name: name, Key: key.public}
	request.Proof = ed25519.Sign(key.private, request.signed())
	body, _ := json.Marshal(request)                                                                              // plain fields always marshal
	site := newSite(&tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: t.pin}) // pin verifies
	defer site.CloseIdleConnections()
	response, err := site.first(ctx, t.Controllers, http.MethodPost, "/join", io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body))))
	if err != nil {
		return nil, err
	}
	welcome := &Welcome{Credential: new(Credential)}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(welcome), response.Body.Close()); err != nil {
		return nil, err
	}
	welcome.Credential.Key = key.pem
	return welcome, nil
}

func (t Token) pin(state tls.ConnectionState) error {
	root, roots := state.PeerCertificates[len(state.PeerCertificates)-1], x509.NewCertPool()
	roots.AddCert(root)
	_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: ControllerName})
	if clusterOf(toPEM("CERTIFICATE", root.Raw)) != t.Cluster {
		err = errors.New("it is not the cluster that the token names")
	}
	if err != nil {
		return &tls.CertificateVerificationError{Err: err}
	}
	return nil
}
