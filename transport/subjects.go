// Package transport carries Weft's messages over NATS, which it treats as a
// lossy wire: any message may be dropped, repeated or delivered late.
//
// A NATS subscriber does not learn who published. So every party may publish
// only on subjects that end in its own identity, and the controllers read the
// sender from the subject.
package transport

import (
	"strconv"
	"strings"

	"github.com/weft/weft/events"
)

// Subjects and their prefixes. WHO, which is ROLE.NAME.GENERATION, is the
// sender's identity, or for inboxes and nodes the receiver's.
const (
	CallPrefix   = "weft.call."   // WHO: to whoever leads
	DirectPrefix = "weft.direct." // CONTROLLER.WHO: to one controller
	inboxPrefix  = "weft.inbox."  // WHO.CONNECTION.CALL: answers
	nodePrefix   = "weft."        // WHO.assign and WHO.ask: from the leader
	NewLeader    = "weft.leader"  // tells callers to repeat their calls now
	NewMembers   = "weft.members" // tells them to ask where the controllers are
	Presence     = "weft.presence"
)

// AnyController stands for whichever controller answers first. It is not a valid name.
const AnyController = "-"

// A dot would split a name across subject tokens. Names never contain a tilde.
func token(name string) string { return strings.ReplaceAll(name, ".", "~") }

func identityTokens(id events.Identity) string {
	return string(id.Role) + "." + token(id.Name) + "." + strconv.FormatUint(id.Generation, 10)
}

// AnySender matches the identity at the end of a subject.
const AnySender = "*.*.*"

// CallSubject is where an identity sends its calls for the leader.
func CallSubject(id events.Identity) string { return CallPrefix + identityTokens(id) }

// Sender returns the identity that a subject ends in.
func Sender(subject string) events.Identity {
	tokens := strings.Split(subject, ".")
	who := tokens[len(tokens)-3:]
	generation, _ := strconv.ParseUint(who[2], 10, 64) // the server has checked it against the certificate
	return events.Identity{Role: events.Role(who[0]), Name: strings.ReplaceAll(who[1], "~", "."), Generation: generation}
}

// Inbox is the prefix of the subjects on which an identity gets its answers.
func Inbox(id events.Identity) string { return inboxPrefix + identityTokens(id) + "." }

// Direct is the prefix of the subjects that reach one controller.
func Direct(controller string) string { return DirectPrefix + token(controller) + "." }

// AssignSubject carries a node's assignments.
func AssignSubject(node events.Identity) string { return nodePrefix + identityTokens(node) + ".assign" }

// AskSubject carries the leader's questions to a node.
func AskSubject(node events.Identity) string { return nodePrefix + identityTokens(node) + ".ask" }

// Subjects returns where an identity may publish and subscribe. Neither list
// is ever empty, which to NATS would allow everything.
func Subjects(id events.Identity) (publish, subscribe []string) {
	if id.Role == events.RoleController {
		return []string{"weft.>"}, []string{"weft.>"}
	}
	publish = []string{CallSubject(id), DirectPrefix + "*." + identityTokens(id)}
	subscribe = []string{Inbox(id) + ">", NewLeader, NewMembers}
	if id.Role == events.RoleNode {
		subscribe = append(subscribe, AssignSubject(id), AskSubject(id))
	}
	return publish, subscribe
}
