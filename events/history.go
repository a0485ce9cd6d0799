package events

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/resources"
)

// ListHistory returns a History: what has happened, oldest first.
type ListHistory struct {
	After        Cursor   // to go on from
	Since, Until WallTime // zero is no bound
	Latest       int      // if not zero, only this many, from the end
	App          AppID
	Node, User   string
	Kinds        []string
	Search       string // in the text, in any letter case
	Wait         bool   // up to MaxHold, for the first
}

// MaxLatest bounds ListHistory.Latest.
const MaxLatest = 100_000

// Check implements Body.
func (q *ListHistory) Check() error {
	for _, kind := range q.Kinds {
		if !slices.Contains(HappeningKinds, kind) {
			return Refuse(Invalid, "%.64q is not a kind of event; they are %s", kind, strings.Join(HappeningKinds, ", "))
		}
	}
	return cmp.Or(checkRange("the number of events", q.Latest, 0, MaxLatest), checkLength("kinds", len(q.Kinds), 4*len(HappeningKinds)),
		checkText("the text to search for", q.Search, MaxMessage), checkText("the node", q.Node, MaxName), checkText("the user", q.User, MaxName))
}

// The kinds of Happening.
const (
	KindSubmit  = "submit" // or rerun
	KindKill    = "kill"
	KindMove    = "move"
	KindPlace   = "place"
	KindFail    = "fail" // of containers
	KindPreempt = "preempt"
	KindEnd     = "end" // of an application
	KindNode    = "node"
	KindDrain   = "drain"
	KindLabel   = "label" // or attribute
	KindConfig  = "config"
	KindAccess  = "access" // invitations and revocations, which only admins see
	KindGap     = "gap"
)

// HappeningKinds lists them.
var HappeningKinds = []string{
	KindSubmit, KindKill, KindMove, KindPlace, KindFail, KindPreempt, KindEnd, KindNode, KindDrain, KindLabel, KindConfig, KindAccess, KindGap,
}

// Cursor is a place in the history. It means the same on every controller.
type Cursor string

// History is part of what has happened.
type History struct {
	Happenings []Happening
	Next       Cursor // after all that was looked at, so never empty
	More       bool   // there is more to look at already
}

// Happening is one thing that someone did, or that followed.
type Happening struct {
	Cursor Cursor   `json:"cursor"`
	Time   WallTime `json:"time"`
	Kind   string   `json:"kind"` // "gap" stands for history that is missing
	By     string   `json:"by"`
	App    AppID    `json:"app,omitempty"`
	Node   string   `json:"node,omitempty"`
	Text   string   `json:"text"`
}

// Sample is the cluster's load at one moment.
type Sample struct {
	Time     WallTime        `json:"time"`
	Capacity resources.Named `json:"capacity"`
	Used     resources.Named `json:"used"`
	Wanted   resources.Named `json:"wanted"` // by the containers that wait
	Live     int             `json:"live"`
	Waiting  int             `json:"waiting"`
}
