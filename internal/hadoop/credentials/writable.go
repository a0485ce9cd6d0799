package credentials

import (
	"errors"
	"math/bits"
)

var errMalformed = errors.New("a length or count does not fit the data")

// AppendVInt appends n in Hadoop's variable-length form: one byte for -112 to 127,
// otherwise a byte that gives the sign and the width, then the magnitude.
func AppendVInt(b []byte, n int64) []byte {
	if -112 <= n && n <= 127 {
		return append(b, byte(n))
	}
	marker := -112
	if n < 0 {
		n, marker = ^n, -120
	}
	width := (bits.Len64(uint64(n)) + 7) / 8
	b = append(b, byte(marker-width))
	for i := width - 1; i >= 0; i-- {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(AppendVInt(b, int64(len(field))), field...)
}

// reader takes Hadoop's Writable encoding apart. After an error it yields only empty values.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail() { r.rest, r.err = nil, errMalformed }

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// size reads a length or a count, neither of which can exceed the bytes that are left.
func (r *reader) size() int {
	first := r.take(1)
	if first == nil {
		return 0
	}
	marker := int(int8(first[0]))
	size := uint64(marker) // Any negative number becomes too large.
	if -120 <= marker && marker < -112 {
		size = 0
		for _, b := range r.take(-112 - marker) {
			size = size<<8 | uint64(b)
		}
	}
	if size > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(size)
}

// bytes never returns nil, which protobuf would take for a missing field.
func (r *reader) bytes() []byte { return append([]byte{}, r.take(r.size())...) }

func (r *reader) text() string { return string(r.take(r.size())) }
