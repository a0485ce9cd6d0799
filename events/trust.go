package events

import (
	"cmp"
	"time"
)

// Defaults and limits of tokens and credentials.
const (
	DefaultTokenLife      = time.Hour
	DefaultCredentialLife = 90 * 24 * time.Hour
	LongestCredentialLife = 10 * 365 * 24 * time.Hour
	MaxControllers        = 7
	MaxTokens             = 10_000
	MaxGroups             = 64 // of one person
	TokenIDLength         = 8  // a token is listed by this much of its digest
)

// Invite makes a join token. Only its digest leaves the machine that made it.
type Invite struct {
	Digest  string
	Role    Role
	Name    string // who may use it; without one, a node or a controller names itself
	Groups  []string
	Expires time.Duration // from now
	Life    time.Duration // of each certificate of whoever joins
}

// Check implements Body.
func (i *Invite) Check() error {
	switch {
	case i.Role == RoleMaster:
		return Refuse(Invalid, "only the cluster gives a master its credential")
	case i.Role.Kind() != RoleUser && len(i.Groups) > 0:
		return Refuse(Invalid, "only people are in groups")
	case i.Role.Kind() == RoleUser && i.Name == "":
		return Refuse(Invalid, "a token for a person needs their name")
	case i.Expires <= 0 || i.Expires > longestTime:
		return Refuse(Invalid, "the token would expire in %v; that must be above 0 and at most a year", i.Expires)
	case i.Life < time.Second || i.Life > LongestCredentialLife:
		return Refuse(Invalid, "a certificate would be valid for %v; that must be from a second to ten years", i.Life)
	}
	err := cmp.Or(CheckHash(i.Digest), Identity{Role: i.Role, Name: cmp.Or(i.Name, "any")}.Check(), checkLength("groups", len(i.Groups), MaxGroups))
	for _, group := range i.Groups {
		err = cmp.Or(err, checkIdentityName("group", group))
	}
	return err
}

// Enrol admits the holder of a token, who has shown it to the controller that
// sends this. Its result is an Enrolment.
type Enrol struct {
	Digest string
	Kind   Role
	Name   string // unless the token has one
	Key    string // a digest of the newcomer's public key, by which a repeat is known
}

// Check implements Body.
func (e *Enrol) Check() error {
	return cmp.Or(CheckHash(e.Digest), CheckHash(e.Key), Identity{Role: e.Kind, Name: cmp.Or(e.Name, "any")}.Check())
}

// Enrolment is what a certificate should say.
type Enrolment struct {
	Identity Identity
	Life     time.Duration
}

// Revoke ends every credential in a name. A node is lost with it, and a
// controller leaves the cluster.
type Revoke struct {
	Kind Role
	Name string
}

// Check implements Body.
func (r *Revoke) Check() error { return Identity{Role: r.Kind, Name: r.Name}.Check() }

// RevokeToken withdraws a token. Those who have used it stay.
type RevokeToken struct{ ID string }

// Check implements Body.
func (r *RevokeToken) Check() error {
	if len(r.ID) != TokenIDLength {
		return Refuse(Invalid, "%.64q is not a token's id, which has %d characters", r.ID, TokenIDLength)
	}
	return nil
}

// ListCredentials returns a Page of CredentialInfo.
type ListCredentials struct {
	unchecked
	After uint64
}

// CredentialInfo describes someone who has joined, or a token that can still be used.
type CredentialInfo struct {
	Role    Role     `json:"role"`
	Name    string   `json:"name"`
	State   string   `json:"state"` // joined, revoked or invited
	Groups  []string `json:"groups,omitempty"`
	Token   string   `json:"token,omitempty"`
	Expires WallTime `json:"expires,omitempty"` // of the token
}

// Refresh returns a Refreshed, by which a credential keeps itself up to date.
type Refresh struct {
	unchecked
	Key []byte // an Ed25519 public key, if a new certificate is wanted
}

// Refreshed is the result of Refresh.
type Refreshed struct {
	Controllers []string
	Certificate string
}
