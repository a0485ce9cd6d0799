package events

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// Body is a command, a query or a notice.
type Body interface {
	// Check refuses what is wrong whatever the state of the cluster.
	Check() error
}

// Class says how the leader handles a body.
type Class uint8

// The classes.
const (
	Query      Class = iota // answered without a log entry
	Once                    // committed once, by session and sequence number
	Repeatable              // committed, and harmless to commit again
	Decision                // made by the leader, never accepted from the wire
)

type kind struct {
	name  string
	body  Body
	class Class
	roles []Role
}

var (
	admins   = []Role{RoleAdmin}
	people   = []Role{RoleAdmin, RoleUser}
	programs = []Role{RoleAdmin, RoleUser, RoleMaster}
	nodes    = []Role{RoleNode}
	// Whoever can read a controller's credential can let an admin in again.
	keepers  = []Role{RoleAdmin, RoleController}
	watchers = []Role{RoleAdmin, RoleUser, RoleController}
	everyone = []Role{RoleAdmin, RoleUser, RoleMaster, RoleNode, RoleController}
	leaders  = []Role{RoleController}
)

// kinds lists every body with its name in the format and who may send it.
var kinds = []kind{
	{"submit", &Submit{}, Once, people},
	{"reserve-app", &ReserveApp{}, Once, people},
	{"kill", &Kill{}, Once, people},
	{"rerun", &Rerun{}, Once, people},
	{"move", &Move{}, Once, people},
	{"update", &Update{}, Once, programs},
	{"finish", &Finish{}, Once, programs},
	{"configure", &Configure{}, Once, admins},
	{"add-labels", &AddLabels{}, Once, admins},
	{"remove-labels", &RemoveLabels{}, Once, admins},
	{"set-labels", &SetLabels{}, Once, admins},
	{"set-attributes", &SetAttributes{}, Once, admins},
	{"mark-devices", &MarkDevices{}, Once, admins},
	{"drain", &Drain{}, Once, admins},
	{"resume", &Resume{}, Once, admins},
	{"invite", &Invite{}, Once, keepers},
	{"revoke", &Revoke{}, Once, admins},
	{"revoke-token", &RevokeToken{}, Once, admins},
	{"enrol", &Enrol{}, Repeatable, leaders},
	{"register", &Register{}, Repeatable, nodes},
	{"report", &Report{}, Repeatable, nodes},
	{"relay", &Relay{}, Repeatable, nodes},

	{"place", &Placement{}, Decision, leaders},
	{"reserve", &Reserve{}, Decision, leaders},
	{"refused", &Refused{}, Decision, everyone},
	{"node-silent", &NodeSilent{}, Decision, leaders},
	{"node-lost", &NodeLost{}, Decision, leaders},
	{"master-lost", &MasterLost{}, Decision, leaders},
	{"upgrade", &Upgrade{}, Decision, leaders},

	{"heartbeat", &Heartbeat{}, Query, nodes},
	{"password", &GetPassword{}, Query, nodes},
	{"hosted", &ListHosted{}, Query, nodes},
	{"poll", &Poll{}, Query, programs},
	{"watch", &Watch{}, Query, programs},
	{"apps", &ListApps{}, Query, people},
	{"containers", &ListContainers{}, Query, programs},
	{"nodes", &ListNodes{}, Query, programs},
	{"labels", &ListLabels{}, Query, programs},
	{"queues", &ListQueues{}, Query, programs},
	{"usage", &ListUsage{}, Query, people},
	{"check-config", &CheckConfig{}, Query, admins},
	{"config", &GetConfig{}, Query, programs},
	{"why", &Why{}, Query, programs},
	{"history", &ListHistory{}, Query, people},
	{"dry-run", &DryRun{}, Query, people},
	{"status", &GetStatus{}, Query, watchers},
	{"confirm", &Confirm{}, Query, leaders},
	{"examine", &Examine{}, Query, admins},
	{"metrics", &GetMetrics{}, Query, admins},
	{"credentials", &ListCredentials{}, Query, admins},
	{"refresh", &Refresh{}, Query, everyone},
	{"output", &ReadOutput{}, Query, programs},
}

var kindByType, kindByName = func() (map[reflect.Type]*kind, map[string]*kind) {
	byType, byName := map[reflect.Type]*kind{}, map[string]*kind{}
	for i, k := range kinds {
		byType[reflect.TypeOf(k.body)], byName[k.name] = &kinds[i], &kinds[i]
	}
	return byType, byName
}()

// Bodies yields an empty body of every kind.
func Bodies() iter.Seq[Body] {
	return func(yield func(Body) bool) {
		for _, k := range kinds {
			if !yield(k.body) {
				return
			}
		}
	}
}

// ClassOf says how the leader handles a body.
func ClassOf(body Body) Class { return kindByType[reflect.TypeOf(body)].class }

// Admit refuses a body that is ill-formed, or that the sender's role may not send.
func Admit(sender Identity, body Body) error {
	k := kindByType[reflect.TypeOf(body)]
	if k == nil {
		return Refuse(Malformed, "the message has no body")
	}
	if !slices.Contains(k.roles, sender.Role) {
		return Refuse(Forbidden, "%s may not send %q", sender, k.name)
	}
	return body.Check()
}

// Tagged carries a body with the name of its kind.
type Tagged struct{ Body Body }

// EncodeMsgpack writes [kind, body].
func (t Tagged) EncodeMsgpack(e *msgpack.Encoder) error {
	k := kindByType[reflect.TypeOf(t.Body)]
	if k == nil {
		return fmt.Errorf("%T is not a listed kind", t.Body)
	}
	return errors.Join(e.EncodeArrayLen(2), e.EncodeString(k.name), e.Encode(t.Body))
}

// DecodeMsgpack reads [kind, body].
func (t *Tagged) DecodeMsgpack(d *msgpack.Decoder) error {
	if n, err := d.DecodeArrayLen(); err != nil || n != 2 {
		return errors.New("a body is a list of its kind and its fields")
	}
	name, err := d.DecodeString()
	if err != nil {
		return err
	}
	k := kindByName[name]
	if k == nil {
		return fmt.Errorf("unknown kind %.64q", name)
	}
	t.Body = reflect.New(reflect.TypeOf(k.body).Elem()).Interface().(Body)
	return d.Decode(t.Body)
}

// unchecked is embedded in bodies for which any value is well formed.
type unchecked struct{}

// Check accepts every value.
func (unchecked) Check() error { return nil }
