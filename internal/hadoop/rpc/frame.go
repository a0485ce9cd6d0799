package rpc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	lengthSize = 4
	bufferSize = 8 << 10

	maxHandshakeFrame = 4 << 10
	maxFrame          = 16 << 20
)

var errFrameTooLarge = errors.New("frame too large")

// A frame is a run of protobuf messages, each preceded by its length.
type frame []byte

// readFrame returns a frame that is valid until the next read.
func readFrame(r *bufio.Reader, limit int) (frame, error) {
	prefix, err := take(r, lengthSize)
	if err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(prefix))
	if size > int64(limit) {
		return nil, fmt.Errorf("%w: %d bytes are above the limit of %d", errFrameTooLarge, size, limit)
	}
	return take(r, int(size))
}

// take copies nothing that fits in r's buffer, and otherwise allocates only as bytes arrive.
func take(r *bufio.Reader, n int) ([]byte, error) {
	if n <= r.Size() {
		b, err := r.Peek(n)
		if err == nil {
			_, err = r.Discard(n)
		}
		return b, err
	}
	b, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if err == nil && len(b) < n {
		err = io.ErrUnexpectedEOF
	}
	return b, err
}

// decode consumes the frame's next messages, which share no memory with it.
func (f *frame) decode(messages ...proto.Message) error {
	for _, m := range messages {
		b, n := protowire.ConsumeBytes(*f)
		if n < 0 {
			return fmt.Errorf("malformed frame: %w", protowire.ParseError(n))
		}
		if err := proto.Unmarshal(b, m); err != nil {
			return fmt.Errorf("malformed frame: %w", err)
		}
		*f = (*f)[n:]
	}
	return nil
}

// encodeFrame returns the messages as they go on the wire, the frame's length included.
func encodeFrame(messages ...proto.Message) ([]byte, error) {
	size := 0
	for _, m := range messages {
		size += protowire.SizeBytes(proto.Size(m))
	}
	b := binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+size), uint32(size))
	sized := proto.MarshalOptions{UseCachedSize: true}
	for _, m := range messages {
		var err error
		if b, err = sized.MarshalAppend(protowire.AppendVarint(b, uint64(sized.Size(m))), m); err != nil {
			return nil, err
		}
	}
	return b, nil
}
