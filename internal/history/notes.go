package history

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/events"
)

// note is a happening as it is stored.
type note struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // field names would cost more than the rest

	Kind  string
	By    string
	App   events.AppID
	Owner string // of the application
	Node  string
	Nodes []events.NodeID // if it is about several
	Text  string

	at   place
	time events.WallTime
}

// place is a cursor: an entry, and a note of it counting from 1. Every
// controller makes the same notes of an entry.
type place struct {
	index uint64
	note  int
}

// beyond is the place after all the notes of an entry.
func beyond(index uint64) place { return place{index + 1, 0} }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.index, q.index), cmp.Compare(p.note, q.note))
}

func (p place) cursor() events.Cursor { return events.Cursor(fmt.Sprintf("%d.%d", p.index, p.note)) }

func parseCursor(cursor events.Cursor) (p place, err error) {
	if cursor == "" {
		return p, nil
	}
	if _, err := fmt.Sscanf(string(cursor), "%d.%d", &p.index, &p.note); err != nil || p.cursor() != cursor {
		return p, events.Refuse(events.Invalid, "%.64q is not a cursor", cursor)
	}
	return p, nil
}

// placedNotes gives each note the place and time that are stored once for the record.
func (r *record) placedNotes() []note {
	for i := range r.Notes {
		r.Notes[i].at, r.Notes[i].time = place{r.Index, i + 1}, r.Stamp.Wall
	}
	return r.Notes
}

func (n *note) happening() events.Happening {
	return events.Happening{Cursor: n.at.cursor(), Time: n.time, Kind: n.Kind, By: n.By, App: n.App, Node: n.Node, Text: n.Text}
}
