package resourcemanager

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
)

// caller is who a token was issued to.
type caller struct {
	events.Identity
	expires time.Time    // for a person
	attempt yarn.Attempt // for a master
}

func (c caller) checkExpiry() error {
	if time.Now().After(c.expires) {
		return events.Refuse(events.Unauthenticated, `the token of %s expired at %s; get another with "weft ui", "weft token" or "weft hadoop config"`, c.Identity, c.expires.UTC().Format(time.RFC3339))
	}
	return nil
}

// UserToken issues a person's token. Revoking them ends it too.
func (m *Manager) UserToken(id events.Identity, expires time.Time) *pb.Token {
	return yarn.Token(yarn.UserTokenKind, "", m.cluster.Password(id), &pb.UserIdentifier{
		Owner: &id.Name, Renewer: new(""), RealUser: new(""), Issued: new(time.Now().UnixMilli()), Expires: new(expires.UnixMilli()),
		Role: new(string(id.Role)), Generation: &id.Generation,
	})
}

// authenticate says who an identifier claims to be, and the password that would prove it.
func (m *Manager) authenticate(_ context.Context, identifier []byte) (who caller, password []byte, err error) {
	user, master := new(pb.UserIdentifier), new(pb.MasterIdentifier)
	switch {
	case proto.Unmarshal(identifier, user) == nil && events.Role(user.GetRole()).Kind() == events.RoleUser:
		who.Identity = events.Identity{Role: events.Role(user.GetRole()), Name: user.GetOwner(), Generation: user.GetGeneration()}
		who.expires = time.UnixMilli(user.GetExpires())
	case proto.Unmarshal(identifier, master) == nil && master.Attempt != nil:
		who.attempt = yarn.AttemptOf(master.Attempt)
		who.Identity = who.attempt.Master()
	}
	if who.Check() != nil {
		return who, nil, events.Refuse(events.Unauthenticated, "that is not a token of Weft's")
	}
	return who, yarn.Sign(m.cluster.Password(who.Identity), identifier), nil
}

// Bearer writes a token as text, for HTTP.
func Bearer(token *pb.Token) string {
	return base64.RawURLEncoding.EncodeToString(token.Identifier) + "." + base64.RawURLEncoding.EncodeToString(token.Password)
}

// Authenticate says which person's token a request has. It does not know of revocations.
func (m *Manager) Authenticate(r *http.Request) (events.Identity, error) {
	who, err := m.checkBearer(r)
	return who.Identity, cmp.Or(err, who.checkExpiry()) // a master's has always expired
}

func (m *Manager) checkBearer(r *http.Request) (caller, error) {
	_, text, basic := r.BasicAuth()
	if !basic {
		_, text, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	}
	first, second, _ := strings.Cut(strings.TrimSpace(text), ".")
	identifier, _ := base64.RawURLEncoding.DecodeString(first) // what cannot be read does not match
	given, _ := base64.RawURLEncoding.DecodeString(second)
	if who, password, err := m.authenticate(r.Context(), identifier); err == nil && hmac.Equal(given, password) {
		return who, nil
	}
	return caller{}, events.Refuse(events.Unauthenticated, `this needs a token from "weft token" or "weft hadoop config", as a bearer token or as a password`)
}
