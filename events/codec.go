package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// Version is the first byte of every message and log entry.
const Version = 1

// NewEncoder returns an encoder that writes equal values as equal bytes.
func NewEncoder(w io.Writer) *msgpack.Encoder {
	encoder := msgpack.NewEncoder(w)
	encoder.UseCompactInts(true)
	encoder.SetSortMapKeys(true)
	encoder.SetOmitEmpty(true)
	return encoder
}

// Encode writes a value of this package behind its version.
func Encode(value any) []byte {
	out := bytes.NewBuffer(append(make([]byte, 0, 256), Version))
	if err := NewEncoder(out).Encode(value); err != nil {
		panic(fmt.Sprintf("events: %T cannot be encoded: %v", value, err))
	}
	return out.Bytes()
}

// decode reads what Encode wrote. A strict reader refuses fields that it does
// not know, since ignoring part of a command would do the wrong thing.
func decode(data []byte, limit int, strict bool, value any) error {
	switch {
	case len(data) > limit:
		return TooLargeMessage(len(data), limit)
	case len(data) == 0:
		return Refuse(Malformed, "the message is empty")
	case data[0] != Version:
		return Refuse(Unsupported, "the message has format version %d; this release reads version %d", data[0], Version)
	}
	if err := checkBounds(data[1:]); err != nil {
		return err
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(data[1:]))
	decoder.DisallowUnknownFields(strict)
	return decodeWith(decoder, value)
}

func decodeWith(decoder *msgpack.Decoder, value any) (err error) {
	defer func() {
		// The decoder works by reflection on bytes from outside.
		if cause := recover(); cause != nil {
			err = Refuse(Malformed, "the message cannot be decoded: %v", cause)
		}
	}()
	if err := decoder.Decode(value); err != nil {
		return Refuse(Malformed, "the message cannot be decoded: %v", err)
	}
	return nil
}

// TooLargeMessage refuses a message for its size.
func TooLargeMessage(size, limit int) error {
	return Refuse(TooLarge, "the message is %d bytes; the limit is %d KiB", size, limit>>10)
}

// Map is a map that is encoded in the order of its keys. The encoder itself
// sorts only maps of strings.
type Map[V any] map[string]V

// EncodeMsgpack implements msgpack.CustomEncoder.
func (m Map[V]) EncodeMsgpack(e *msgpack.Encoder) error {
	err := e.EncodeMapLen(len(m))
	for _, key := range sortedKeys(m) {
		err = errors.Join(err, e.EncodeMulti(key, m[key]))
	}
	return err
}
