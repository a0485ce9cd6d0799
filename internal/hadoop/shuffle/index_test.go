package shuffle

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

func withChecksum(entries []byte) []byte {
	return binary.BigEndian.AppendUint64(bytes.Clone(entries), uint64(crc32.ChecksumIEEE(entries)))
}

func indexOf(entries ...entry) []byte {
	b, _ := binary.Append(nil, binary.BigEndian, entries)
	return withChecksum(b)
}

func section(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

func TestBadIndexes(t *testing.T) {
	damaged := indexOf(entry{0, 1, 1}, entry{1, 1, 1})
	damaged[entrySize+15]++
	for name, c := range map[string]struct {
		index *io.SectionReader
		want  string
	}{
		"empty":             {section(nil), "cannot have 0 bytes"},
		"cut short":         {section(indexOf(entry{})[1:]), "cannot have 31 bytes"},
		"huge":              {io.NewSectionReader(nil, 0, (maxReducers+1)*entrySize+checksumSize), "cannot have"},
		"too few reducers":  {section(indexOf()), "no reducer 0"},
		"damaged elsewhere": {section(damaged), "checksum"},
		"past the end":      {section(indexOf(entry{5, 6, 6})), "does not fit"},
		"overflowing":       {section(indexOf(entry{math.MaxInt64, 1, math.MaxInt64})), "does not fit"},
		"negative offset":   {section(indexOf(entry{-1, 1, 1})), "does not fit"},
		"negative raw":      {section(indexOf(entry{0, -1, 1})), "does not fit"},
		"negative stored":   {section(indexOf(entry{0, 1, -1})), "does not fit"},
	} {
		if _, err := readEntry(c.index, 0, 10); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	index := indexOf(entry{0, 9, 4}, entry{4, 2, 6})
	f.Add(index, int64(1), uint32(10))
	f.Add(index[:2*entrySize], int64(0), uint32(4))
	f.Fuzz(func(t *testing.T, data []byte, reducer int64, outputSize uint32) {
		fuzzcap.Watch(t)
		// The fuzzer would rarely get past the checksum unaided.
		for _, index := range [][]byte{data, withChecksum(data)} {
			e, err := readEntry(section(index), reducer, int64(outputSize))
			if err == nil && (min(e.Offset, e.Raw, e.Stored) < 0 || uint64(e.Offset)+uint64(e.Stored) > uint64(outputSize)) {
				t.Fatalf("accepted %+v for %d bytes", e, outputSize)
			}
		}
	})
}
