package shuffle

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/weft/weft/internal/hadoop/credentials"
)

// A partition is one reducer's share of one map's output. It keeps no file open, so that
// a transfer needs few descriptors however many maps it names.
type partition struct {
	attempt string
	header  []byte
	entry
}

// locateAll returns the partitions that a fetch names, and their size on the wire.
func locateAll(job Job, f fetch) (partitions []partition, size int64, err error) {
	for _, attempt := range f.attempts {
		e, err := locate(job, attempt, f.reducer)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", attempt, err)
		}
		header := append(credentials.AppendVInt(nil, int64(len(attempt))), attempt...)
		for _, n := range []int64{e.Stored, e.Raw, f.reducer} {
			header = credentials.AppendVInt(header, n)
		}
		partitions = append(partitions, partition{attempt, header, e})
		size += int64(len(header)) + e.Stored
	}
	return partitions, size, nil
}

func locate(job Job, attempt string, reducer int64) (entry, error) {
	output, outputSize, err := job.open(attempt, outputFile)
	if err != nil {
		return entry{}, err
	}
	_ = output.Close()
	index, indexSize, err := job.open(attempt, indexFile)
	if err != nil {
		return entry{}, err
	}
	defer func() { _ = index.Close() }()
	return readEntry(io.NewSectionReader(index, 0, indexSize), reducer, outputSize)
}

func (p partition) send(w http.ResponseWriter, job Job) error {
	output, _, err := job.open(p.attempt, outputFile)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	// Go uses sendfile for a limited *os.File, but not for a section of one.
	if _, err := output.Seek(p.Offset, io.SeekStart); err != nil {
		return err
	}
	extendDeadline(w)
	_, err = w.Write(p.header)
	for left := p.Stored; left > 0 && err == nil; left -= chunkSize {
		_, err = io.CopyN(w, output, min(left, chunkSize))
		extendDeadline(w)
	}
	return err
}

func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(chunkTimeout))
}
