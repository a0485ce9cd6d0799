package events

import (
	"fmt"
	"regexp"
	"strings"
)

// Role is the kind of party that a credential belongs to.
type Role string

// The roles.
const (
	RoleAdmin      Role = "admin"
	RoleUser       Role = "user"
	RoleMaster     Role = "master" // one attempt of one application
	RoleNode       Role = "node"
	RoleController Role = "controller"
)

// Kind is the role, with admins counted as users: people share one set of names.
func (r Role) Kind() Role {
	if r == RoleAdmin {
		return RoleUser
	}
	return r
}

// Identity says who sent a message. It comes from the sender's credential,
// never from the message.
type Identity struct {
	Role Role
	Name string
	// Generation is the entry at which the party joined. It tells its
	// credentials from those of any earlier holder of the name.
	Generation uint64
}

// MasterIdentity names the master of one attempt of an application.
func MasterIdentity(app AppID, attempt int) Identity {
	return Identity{Role: RoleMaster, Name: fmt.Sprintf("%d-%d", app, attempt)}
}

// Master returns the application and attempt of a master's identity, and
// zeros for any other.
func (id Identity) Master() (app AppID, attempt int) {
	if id.Role != RoleMaster {
		return 0, 0
	}
	if _, err := fmt.Sscanf(id.Name, "%d-%d", &app, &attempt); err != nil {
		return 0, 0
	}
	return app, attempt
}

func (id Identity) String() string { return string(id.Role) + " " + id.Name }

var identityName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*(:[A-Za-z0-9_-]+)?$`)

// Check refuses an unknown role, and a name that is unsafe in a subject or a path.
func (id Identity) Check() error {
	switch id.Role {
	case RoleAdmin, RoleUser, RoleMaster, RoleNode, RoleController:
		return checkIdentityName(string(id.Role), id.Name)
	}
	return Refuse(Invalid, "%.64q is not a role", id.Role)
}

func checkIdentityName(what, name string) error {
	if len(name) > MaxName || !identityName.MatchString(name) {
		return Refuse(Invalid, "%s name %.64q must be 1 to %d letters, digits and _ . @ -", what, name, MaxName)
	}
	return nil
}

// Host returns the machine of a node. A second agent on one machine is named
// "host:agent".
func Host(node string) string {
	host, _, _ := strings.Cut(node, ":")
	return host
}
