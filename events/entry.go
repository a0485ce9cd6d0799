package events

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/vmihailenco/msgpack/v5"
)

// Event is one command or decision in the log.
type Event struct {
	From   Identity
	Ticket Ticket
	What   Tagged
}

// Decide makes an event of one of the leader's own decisions.
func Decide(body Body) Event {
	return Event{From: Identity{Role: RoleController}, What: Tagged{body}}
}

// Stamp is the leader's reading of its clocks.
type Stamp struct {
	Now  time.Duration // cluster time
	Wall WallTime
}

// Entry is one record of the Raft log.
type Entry struct {
	Index  uint64 // counts entries; one that does not follow the last is void
	Stamp  Stamp
	Chain  uint64 // the checksum that the state must have afterwards
	Events []Event
}

// Encode returns the event as it stands in an entry.
func (e *Event) Encode() msgpack.RawMessage { return Encode(e)[1:] }

const checksumSize = 8

// EncodeEntry joins encoded events into an entry. A checksum follows it,
// because the log store keeps none.
func EncodeEntry(index uint64, stamp Stamp, chain uint64, encoded []msgpack.RawMessage) []byte {
	data := Encode(&struct {
		Index  uint64
		Stamp  Stamp
		Chain  uint64
		Events []msgpack.RawMessage
	}{index, stamp, chain, encoded})
	return binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data))
}

// Intact reports whether an encoded entry matches its checksum.
func Intact(entry []byte) bool {
	end := len(entry) - checksumSize
	return end >= 0 && xxhash.Sum64(entry[:end]) == binary.LittleEndian.Uint64(entry[end:])
}

// DecodeEntry reads what EncodeEntry wrote.
func DecodeEntry(data []byte) (*Entry, error) {
	if !Intact(data) {
		return nil, errors.New("the entry does not match its checksum")
	}
	entry := new(Entry)
	return entry, decode(data[:len(data)-checksumSize], MaxEntryBytes, true, entry)
}
