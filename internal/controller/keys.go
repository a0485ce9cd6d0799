package controller

import (
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"log/slog"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// keys is what a controller does with the cluster's authority.
type keys struct {
	*transport.Authority
	secrets cipher.AEAD
}

func newKeys(credential *transport.Credential) (k keys, err error) {
	if k.Authority, err = credential.Issuer(); err != nil {
		return k, err
	}
	block, err := aes.NewCipher(k.Derive("secrets"))
	if err == nil {
		k.secrets, err = cipher.NewGCMWithRandomNonce(block)
	}
	return k, err
}

func (k keys) Seal(secret []byte) []byte { return k.secrets.Seal(nil, nil, secret, nil) }

func (k keys) Open(sealed []byte) ([]byte, error) { return k.secrets.Open(nil, nil, sealed, nil) }

func (k keys) Password(id events.Identity) []byte {
	return k.Derive(fmt.Sprintf("password of %s %d", id, id.Generation))
}

func (k keys) MasterCredential(master events.Identity) []byte {
	// The agent adds the route.
	credential, err := k.Issue(events.Enrolment{Identity: master, Life: events.DefaultCredentialLife}, transport.Route{})
	if err != nil {
		slog.Error("no credential was issued", "to", master, "error", err)
		return nil
	}
	return credential.Bytes()
}

// renewOwn lets a controller come back after its certificate has run out.
func (k keys) renewOwn(keyring *transport.Keyring) error {
	validity := keyring.Validity()
	if !validity.Spent(1, transport.Wall(time.Now())) {
		return nil
	}
	next, err := k.Issue(events.Enrolment{Identity: keyring.Self(), Life: validity.Expires.Time().Sub(validity.Issued.Time())}, keyring.Credential().Route)
	if err != nil {
		return err
	}
	return keyring.Replace(next)
}

// route returns the way to the controllers that vote.
func (c *controller) route() transport.Route {
	route := transport.Route{Bus: c.conn.Credential().Bus}
	for _, voter := range c.replica.Voters() {
		route.Controllers = append(route.Controllers, voter.Address)
	}
	return route
}

func (c *controller) refresh(view *state.State, caller events.Identity, key []byte) (events.Refreshed, error) {
	news := events.Refreshed{Controllers: c.route().Controllers}
	if key == nil {
		return news, nil
	}
	if caller.Role == events.RoleMaster {
		id, app, err := view.OwnApp(caller, 0)
		if err == nil {
			err = app.Over(id)
		}
		if err != nil {
			return news, err
		}
	}
	party, _ := view.Party(caller.Role, caller.Name)
	credential, err := c.keys.Admit(party.Enrolment, key, transport.Route{})
	if err == nil {
		news.Certificate = credential.Certificate
	}
	return news, err
}
