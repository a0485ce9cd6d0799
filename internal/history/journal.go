package history

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
)

// record is one entry in a journal, with all that is wanted of it without a replay.
type record struct {
	Index   uint64
	Stamp   events.Stamp
	Chain   uint64
	Entry   []byte // as it stood in the Raft log
	LastApp events.AppID
	Retired []events.AppID
	Notes   []note
	Sample  *events.Sample // of the state before it
}

// journalWriter appends to one zstd stream, so that even entries that are
// flushed one at a time compress well. A journal is never reopened.
type journalWriter struct {
	file    *os.File
	stream  *zstd.Encoder
	buffer  *bufio.Writer
	encoder *msgpack.Encoder
}

// createJournal begins with the summary of the segment while it is empty.
func createJournal(path string, start *summary) (*journalWriter, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	j := &journalWriter{file: file}
	if j.stream, err = compress(file); err == nil {
		j.buffer = bufio.NewWriter(j.stream)
		j.encoder = events.NewEncoder(j.buffer)
		err = errors.Join(j.encoder.Encode(start), j.flush())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

func (j *journalWriter) append(r *record) error { return j.encoder.Encode(r) }

func (j *journalWriter) flush() error { return errors.Join(j.buffer.Flush(), j.stream.Flush()) }

func (j *journalWriter) close() error {
	return errors.Join(j.buffer.Flush(), j.stream.Close(), j.file.Sync(), j.file.Close())
}

type journalReader struct {
	*source
	start   summary
	decoder *events.Stream
}

func openJournal(path string) (*journalReader, error) {
	s, err := openSource(path)
	if err != nil {
		return nil, err
	}
	j := &journalReader{source: s, decoder: events.NewStream(s, false)}
	if err := j.decoder.Decode(&j.start); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return j, nil
}

func (j *journalReader) next() (*record, error) {
	r := new(record)
	return r, j.decoder.Decode(r)
}
