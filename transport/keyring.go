package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/events"
)

// clockSlack is how far apart two clocks may be without harm to a certificate.
const clockSlack = 24 * time.Hour

// Keyring holds a credential as it is renewed, and keeps its file up to date.
type Keyring struct {
	path string // empty if the credential is used as it is
	self events.Identity
	held atomic.Pointer[held]
}

type held struct {
	*Credential
	tls *tls.Config
}

// Hold returns a Keyring that never renews.
func Hold(credential *Credential) (*Keyring, error) {
	config, self, err := credential.TLS()
	k := &Keyring{self: self}
	k.held.Store(&held{credential, config})
	return k, err
}

// Open returns the Keyring of a credential file. The addresses in
// $WEFT_CONTROLLERS are tried as well as the file's.
func Open(path string) (*Keyring, error) {
	credential, err := LoadCredential(path)
	if err != nil {
		return nil, err
	}
	if text := os.Getenv("WEFT_CONTROLLERS"); text != "" {
		addresses, err := ParseAddresses(text)
		if err != nil {
			return nil, fmt.Errorf("WEFT_CONTROLLERS: %w", err)
		}
		credential.Controllers = slices.Concat(addresses, credential.Controllers)
	}
	k, err := Hold(credential)
	k.path = path
	return k, err
}

// Self returns who the credential was issued to.
func (k *Keyring) Self() events.Identity { return k.self }

// Credential returns the current credential, which the caller must not change.
func (k *Keyring) Credential() *Credential { return k.held.Load().Credential }

// Certificate returns the current certificate, which the caller must not change.
func (k *Keyring) Certificate() *tls.Certificate { return &k.held.Load().tls.Certificates[0] }

// Validity returns the time for which the current certificate is good.
func (k *Keyring) Validity() events.Validity {
	leaf := k.Certificate().Leaf
	return events.Validity{Issued: Wall(leaf.NotBefore.Add(backdating)), Expires: Wall(leaf.NotAfter)}
}

// due reports whether a certificate should be renewed. If it seems to come from
// the future then some clock was wrong, and its age is unknown.
func due(v events.Validity) bool {
	now := time.Now()
	return v.Spent(1, Wall(now)) || v.Issued > Wall(now.Add(clockSlack))
}

// Wall converts a time.
func Wall(t time.Time) events.WallTime { return events.WallTime(t.UnixMilli()) }

// expired explains a certificate that has run out, and is nil for one that has not.
func (k *Keyring) expired() *events.Refusal {
	if expires := k.Validity().Expires.Time(); time.Now().After(expires) {
		return events.Refuse(events.Unauthenticated, "the credential of %s expired at %s; an admin can make a new token with \"weft invite\"", k.self, expires.Format(time.RFC3339))
	}
	return nil
}

// TLS is like Credential.TLS, but always presents the current certificate.
func (k *Keyring) TLS() *tls.Config {
	config := k.held.Load().tls.Clone()
	config.Certificates = nil
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.Certificate(), nil }
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return k.Certificate(), nil }
	return config
}

// Replace takes a later credential of the same party, but no certificate that
// ends sooner than the one held. It is used even if it cannot be saved.
func (k *Keyring) Replace(next *Credential) error {
	config, _, err := next.TLS()
	if err != nil {
		return err
	}
	if config.Certificates[0].Leaf.NotAfter.Before(k.Certificate().Leaf.NotAfter) { // some clock was wrong
		kept := *k.Credential()
		kept.Route = next.Route
		next, config = &kept, k.held.Load().tls
	}
	k.held.Store(&held{next, config})
	saved, err := LoadCredential(k.path)
	if err != nil {
		return err
	}
	if _, owner, _ := saved.TLS(); owner != k.self || saved.Authority != next.Authority {
		return errors.New(k.path + " now holds another credential")
	}
	return next.Save(k.path)
}
