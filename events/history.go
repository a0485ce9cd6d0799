package events

import "github.com/weft/weft/resources"

// ListHistory returns a History: what has happened, oldest first.
type ListHistory struct {
	unchecked
	After        Cursor   // to go on from
	Since, Until WallTime // zero is no bound
	Latest       int      // if not zero, only this many, from the end
	App          AppID
	Node, User   string
	Kinds        []string
	Search       string // in the text, in any letter case
	Wait         bool   // up to MaxHold, for the first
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
