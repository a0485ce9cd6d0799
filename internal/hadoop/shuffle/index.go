package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

const (
	entrySize    = 24
	checksumSize = 8
	maxReducers  = 1 << 20
)

// An entry of an index says where one reducer's share lies in a map's output.
type entry struct {
	Offset int64
	Raw    int64 // the length once decompressed
	Stored int64
}

// readEntry checks the whole index, and returns an entry that lies within outputSize bytes.
func readEntry(index *io.SectionReader, reducer, outputSize int64) (entry, error) {
	reducers := index.Size() / entrySize
	if index.Size()%entrySize != checksumSize || reducers > maxReducers {
		return entry{}, fmt.Errorf("an index cannot have %d bytes", index.Size())
	}
	if reducer < 0 || reducer >= reducers {
		return entry{}, fmt.Errorf("an index of %d reducers has no reducer %d", reducers, reducer)
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, index, reducers*entrySize); err != nil {
		return entry{}, err
	}
	var checksum uint64
	if err := binary.Read(index, binary.BigEndian, &checksum); err != nil {
		return entry{}, err
	}
	if checksum != uint64(sum.Sum32()) {
		return entry{}, errors.New("the index's checksum is wrong")
	}
	var e entry
	if err := binary.Read(io.NewSectionReader(index, reducer*entrySize, entrySize), binary.BigEndian, &e); err != nil {
		return entry{}, err
	}
	if e.Offset < 0 || e.Raw < 0 || e.Stored < 0 || e.Stored > outputSize-e.Offset {
		return entry{}, fmt.Errorf("the index's entry %+v does not fit an output of %d bytes", e, outputSize)
	}
	return e, nil
}
