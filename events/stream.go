package events

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// Stream decodes the values of a file. It reads each one whole first, so that
// a damaged length costs no more memory than the file has bytes to back it.
type Stream struct {
	*bufio.Reader // what follows the last value

	value   []byte
	source  bytes.Reader
	decoder *msgpack.Decoder
}

const (
	streamBuffer  = 64 << 10
	longestHeader = 5
)

// NewStream returns a Stream. A strict one refuses fields that it does not know.
func NewStream(r io.Reader, strict bool) *Stream {
	s := &Stream{Reader: bufio.NewReaderSize(r, streamBuffer)}
	s.decoder = msgpack.NewDecoder(&s.source)
	s.decoder.DisallowUnknownFields(strict)
	return s
}

// Decode reads the next value.
func (s *Stream) Decode(into any) error {
	s.value = s.value[:0]
	if err := s.gather(0); err != nil {
		return err
	}
	s.source.Reset(s.value)
	return decodeWith(s.decoder, into)
}

func (s *Stream) gather(depth int) error {
	header, err := s.Peek(longestHeader)
	if len(header) == 0 {
		return err
	}
	size, children := measure(header)
	if size < 0 || depth > MaxDepth {
		return errors.New("a value is not msgpack, or is nested too deep")
	}
	for size > 0 {
		piece, err := s.Peek(min(size, streamBuffer))
		if err != nil {
			return fmt.Errorf("a value is cut short: %w", err)
		}
		s.value, size = append(s.value, piece...), size-len(piece)
		_, _ = s.Discard(len(piece)) // it is in the buffer
	}
	for range children {
		if err := s.gather(depth + 1); err != nil {
			return err
		}
	}
	return nil
}
