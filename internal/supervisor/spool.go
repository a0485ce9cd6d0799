package supervisor

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// A stream is stored as a head, which is the file at its path, and a tail: a
// directory of segments, each named for its offset in the stream. Files only
// grow or go, so readers need no lock and no word from the writer.
const (
	tailSuffix   = ".tail"
	tailSegments = 4
)

// spool writes a stream. The head gets half of its limit and the tail the rest.
type spool struct {
	path        string
	segmentSize int64
	segments    []string // oldest first
	current     string
	offset, end int64 // of the next byte, and of the first that current has no room for
}

// newSpool takes a limit of zero for none.
func newSpool(path string, limit int64) (*spool, error) {
	s := &spool{path: path, current: path, end: math.MaxInt64}
	if limit > 0 {
		s.end, s.segmentSize = limit/2, max(limit/2/tailSegments, 1)
	}
	err := os.RemoveAll(path + tailSuffix) // ids come again after a cluster is restored
	if err == nil {
		err = os.WriteFile(path, nil, privateFile)
	}
	// Pruning removes a directory that it has emptied, which may be just after this has found it.
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(filepath.Dir(path), privateDir); err == nil {
			err = os.WriteFile(path, nil, privateFile)
		}
	}
	return s, err
}

// write holds a file open only meanwhile, since most containers are quiet.
func (s *spool) write(data []byte) error {
	for len(data) > 0 {
		if s.offset == s.end {
			if err := s.rotate(); err != nil {
				return err
			}
		}
		file, err := os.OpenFile(s.current, os.O_WRONLY|os.O_APPEND|os.O_CREATE, privateFile)
		if err != nil {
			return err
		}
		n, err := file.Write(data[:min(int64(len(data)), s.end-s.offset)])
		s.offset, data = s.offset+int64(n), data[n:]
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) rotate() error {
	if err := os.MkdirAll(s.path+tailSuffix, privateDir); err != nil {
		return err
	}
	if len(s.segments) == tailSegments {
		if err := ignore(fs.ErrNotExist, os.Remove(s.segments[0])); err != nil {
			return err
		}
		s.segments = s.segments[1:]
	}
	s.current, s.end = segmentPath(s.path, s.offset), s.offset+s.segmentSize
	s.segments = append(s.segments, s.current)
	return nil
}

func segmentPath(path string, start int64) string {
	if start == 0 {
		return path
	}
	return filepath.Join(path+tailSuffix, strconv.FormatInt(start, 10))
}

// ReadTail returns the last bytes of a stream that has ended, as far as they can be read.
func ReadTail(path string, limit int64) (tail []byte) {
	starts, _ := segmentStarts(path)
	for _, start := range slices.Backward(starts) {
		room := limit - int64(len(tail))
		if info, err := os.Stat(segmentPath(path, start)); err == nil && room > 0 {
			data, _ := readAt(segmentPath(path, start), max(info.Size()-room, 0), room)
			tail = append(data, tail...)
		}
	}
	return tail
}

// segmentStarts returns the offsets of a stream's files in order, the head's included.
func segmentStarts(path string) ([]int64, error) {
	entries, err := os.ReadDir(path + tailSuffix)
	starts := []int64{0}
	for _, entry := range entries {
		if start, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return starts, ignore(fs.ErrNotExist, err)
}

// Chunk is part of a stream.
type Chunk struct {
	Dropped int64 // bytes between the offset that was asked for and Data
	Data    []byte
	More    bool // more may have been written already
}

// ReadStream returns up to limit bytes of the stream at one of OutputPaths,
// from an offset or else from the first byte after it that is kept. A stream
// that does not exist is empty.
func ReadStream(path string, offset, limit int64) (Chunk, error) {
	// Listing comes first, so that every file but the last is known to be whole.
	starts, err := segmentStarts(path)
	if err != nil {
		return Chunk{}, err
	}
	for i, start := range starts {
		last := i == len(starts)-1
		if !last && starts[i+1] <= offset {
			continue
		}
		data, err := readAt(segmentPath(path, start), max(offset-start, 0), limit)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if last && start > 0 { // the writer has overtaken the whole list
				return ReadStream(path, offset, limit)
			}
		case err != nil || len(data) > 0 || last:
			return Chunk{max(start-offset, 0), data, !last || int64(len(data)) == limit}, err
		}
	}
	return Chunk{}, nil
}

func readAt(path string, offset, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return data, errors.Join(err, file.Close())
}
