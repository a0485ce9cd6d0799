package events

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Code says why a call was refused. It is an error, so that
// errors.Is(err, events.NotFound) tests for it.
type Code string

// The codes. After any but Unavailable, the call has changed nothing.
const (
	Malformed       Code = "malformed"       // not a message of this protocol
	Unsupported     Code = "unsupported"     // a message of another protocol version
	TooLarge        Code = "too_large"       // past a stated limit
	Unauthenticated Code = "unauthenticated" // no valid credential
	Revoked         Code = "revoked"         // for good; it is a kind of Unauthenticated
	Forbidden       Code = "forbidden"       // not this caller's to do
	Invalid         Code = "invalid"         // well formed, but breaks a rule
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"    // at odds with the present state
	Stale           Code = "stale"       // an old copy, or from an attempt that is over
	Busy            Code = "busy"        // the leader's queue is full
	Unavailable     Code = "unavailable" // no leader answered in time
	NodeDown        Code = "node_down"   // the node that has the answer is not reachable
	Internal        Code = "internal"    // a fault in Weft
)

func (c Code) Error() string { return string(c) }

// Is makes Revoked a kind of Unauthenticated.
func (c Code) Is(target error) bool { return c == Revoked && target == error(Unauthenticated) }

// Refusal is the error that every call fails with.
type Refusal struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Topic   Topic  `json:"topic,omitempty"`
}

// Refuse makes a Refusal, cutting a message that quotes too much input.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: Clip(fmt.Sprintf(format, args...))}
}

// Topic says what a refusal is about, for adapters whose clients tell these apart.
type Topic string

// The topics.
const (
	AboutLabel     Topic = "label"
	AboutContainer Topic = "container"
)

// About sets the topic of a new refusal.
func (r *Refusal) About(topic Topic) *Refusal {
	r.Topic = topic
	return r
}

// AsRefusal returns the Refusal in err, or wraps err as Internal.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok || err == nil {
		return refusal
	}
	return Refuse(Internal, "%v", err)
}

// Within says which part of a call an error is about.
func Within(part string, err error) error {
	if err == nil || part == "" {
		return err
	}
	refusal := AsRefusal(err)
	return Refuse(refusal.Code, "%s: %s", part, refusal.Message).About(refusal.Topic)
}

func (r *Refusal) Error() string { return r.Message }

func (r *Refusal) Unwrap() error { return r.Code }

// Clip visibly shortens text to MaxMessage bytes.
func Clip(text string) string {
	const mark = " [cut]"
	if len(text) <= MaxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:MaxMessage-len(mark)], "") + mark
}

// OneLine makes any text fit to be a message: short, valid and without control characters.
func OneLine(text string) string {
	return Clip(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}
