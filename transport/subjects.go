// Package transport carries Weft's messages over NATS, which it treats as a
// lossy wire: any message may be dropped, repeated or delivered late.
//
// A NATS subscriber does not learn who published. So every party may publish
// only on subjects that end in its own identity, and the controllers read the
// sender from the subject.
package transport

import (
	"strings"

	"github.com/weft/weft/events"
)

// Subjects and their prefixes. ROLE.NAME is the sender's identity, or for
// inboxes and nodes the receiver's.
const (
	CallPrefix   = "weft.call."   // ROLE.NAME: to whoever leads
	DirectPrefix = "weft.direct." // CONTROLLER.ROLE.NAME: to one controller
	inboxPrefix  = "weft.inbox."  // ROLE.NAME.CONNECTION.CALL: answers
	nodePrefix   = "weft.node."   // NAME.assign and NAME.ask: from the leader
	NewLeader    = "weft.leader"  // tells callers to repeat their calls now
	Presence     = "weft.presence"
)

// AnyController stands for whichever controller answers first. It is not a valid name.
const AnyController = "-"

// A dot would split a name across subject tokens. Names never contain a tilde.
func token(name string) string { return strings.ReplaceAll(name, ".", "~") }

func identityTokens(id events.Identity) string { return string(id.Role) + "." + token(id.Name) }

// Sender returns the identity that a subject ends in.
func Sender(subject string) events.Identity {
	dot := strings.LastIndexByte(subject, '.')
	role := subject[strings.LastIndexByte(subject[:dot], '.')+1 : dot]
	return events.Identity{Role: events.Role(role), Name: strings.ReplaceAll(subject[dot+1:], "~", ".")}
}

// Inbox is the prefix of the subjects on which an identity gets its answers.
func Inbox(id events.Identity) string { return inboxPrefix + identityTokens(id) + "." }

// Direct is the prefix of the subjects that reach one controller.
func Direct(controller string) string { return DirectPrefix + token(controller) + "." }

// AssignSubject carries a node's assignments.
func AssignSubject(node string) string { return nodePrefix + token(node) + ".assign" }

// AskSubject carries the leader's questions to a node.
func AskSubject(node string) string { return nodePrefix + token(node) + ".ask" }

// Subjects returns where an identity may publish and subscribe. Neither list
// is ever empty, which to NATS would allow everything.
func Subjects(id events.Identity) (publish, subscribe []string) {
	if id.Role == events.RoleController {
		return []string{"weft.>"}, []string{"weft.>"}
	}
	publish = []string{CallPrefix + identityTokens(id), DirectPrefix + "*." + identityTokens(id)}
	subscribe = []string{Inbox(id) + ">", NewLeader}
	if id.Role == events.RoleNode {
		subscribe = append(subscribe, AssignSubject(id.Name), AskSubject(id.Name))
	}
	return publish, subscribe
}
