package bus

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

const account = "WEFT"

// calloutKeys are how an external NATS cluster knows the controllers: as a user
// of its own, and as the signer of verdicts on everyone else.
type calloutKeys struct{ user, issuer nkeys.KeyPair }

func newCalloutKeys(authority *transport.Authority) calloutKeys {
	user, _ := nkeys.FromRawSeed(nkeys.PrefixByteUser, authority.Derive("NATS user")) // any 32 bytes are a seed
	issuer, _ := nkeys.FromRawSeed(nkeys.PrefixByteAccount, authority.Derive("NATS issuer"))
	return calloutKeys{user, issuer}
}

func public(pair nkeys.KeyPair) string {
	key, _ := pair.PublicKey() // a pair made from a seed has one
	return key
}

// ServerConfig returns what the servers of an external NATS cluster need in their configuration.
func ServerConfig(authority *transport.Authority) string {
	keys := newCalloutKeys(authority)
	return fmt.Sprintf(`accounts {
  %[1]s { users: [{nkey: %[2]s}] }
}
authorization {
  auth_callout {
    issuer: %[3]s
    account: %[1]s
    auth_users: [%[2]s]
    allowed_accounts: [%[1]s]
  }
}
`, account, public(keys.user), public(keys.issuer))
}

func (k calloutKeys) connect(external *transport.ExternalBus, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(external.URL(), append(options, external.Secure, nats.Nkey(public(k.user), k.user.Sign))...)
}

// InUse reports whether a cluster's controllers can be heard on an external bus.
func InUse(external *transport.ExternalBus, authority *transport.Authority) bool {
	nc, err := newCalloutKeys(authority).connect(external)
	if err != nil {
		return false
	}
	defer nc.Close()
	presence, err := nc.SubscribeSync(transport.Presence)
	if err == nil {
		_, err = presence.NextMsg(2 * time.Second)
	}
	return err == nil
}

// joinExternal connects, and answers for whoever else would.
func joinExternal(keyring *transport.Keyring, options []nats.Option) (*nats.Conn, error) {
	authority, err := keyring.Credential().Issuer()
	if err != nil {
		return nil, err
	}
	external, keys := keyring.Credential().Bus, newCalloutKeys(authority)
	nc, err := keys.connect(external, append(options,
		nats.ReconnectWait(50*time.Millisecond), nats.ReconnectJitter(0, 0), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(250*time.Millisecond), nats.MaxPingsOutstanding(4))...)
	if errors.Is(err, nats.ErrAuthorization) {
		err = fmt.Errorf("%w; they need the configuration that \"controller nats-config\" prints", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the NATS servers at %s: %w", external.URL(), err)
	}
	if nc.MaxPayload() < events.MaxReplyBytes {
		err = fmt.Errorf("the NATS servers have a max_payload of %d; Weft needs %d", nc.MaxPayload(), events.MaxReplyBytes)
	} else { // every controller answers, so a frozen one holds nobody up
		_, err = nc.Subscribe(server.AuthCalloutSubject, func(message *nats.Msg) {
			verdict, err := keys.judge(keyring, string(message.Data))
			if err == nil {
				err = message.Respond([]byte(verdict))
			}
			if err != nil {
				slog.Warn("a NATS server's question went unanswered", "error", err)
			}
		})
	}
	if err != nil {
		nc.Close()
		return nil, err
	}
	return nc, nil
}

func (k calloutKeys) judge(keyring *transport.Keyring, question string) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(question)
	if err != nil {
		return "", err
	}
	verdict := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	if verdict == nil {
		return "", errors.New("it names no user")
	}
	verdict.Audience = request.Server.ID
	id, until, err := keyring.Proven(request.ClientInformation.Nonce, request.ConnectOptions.SignedNonce)
	if err == nil {
		user, may := jwt.NewUserClaims(request.UserNkey), permissionsOf(id)
		user.Name, user.Audience, user.Expires, user.Subs = id.String(), account, until.Unix(), maxSubscriptions
		user.Pub.Allow, user.Sub.Allow = may.Publish.Allow, may.Subscribe.Allow
		if may.Response != nil {
			user.Resp = &jwt.ResponsePermission{MaxMsgs: may.Response.MaxMsgs, Expires: may.Response.Expires}
		}
		verdict.Jwt, err = user.Encode(k.issuer)
	}
	if err != nil {
		verdict.Error = err.Error()
	}
	return verdict.Encode(k.issuer)
}
