package history

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Version is the format of the history's files.
const Version = 1

// Every file is this mark, a byte for the version of the format, and a zstd stream.
const (
	fileMark = "weft history "
	window   = 1 << 20
)

func compress(file io.Writer) (*zstd.Encoder, error) {
	if _, err := file.Write(append([]byte(fileMark), Version)); err != nil {
		return nil, err
	}
	return zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
}

// source is a file that is being decompressed.
type source struct {
	*zstd.Decoder
	file *os.File
}

func openSource(path string) (*source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s, head := &source{file: file}, make([]byte, len(fileMark)+1)
	if _, err = io.ReadFull(file, head); err != nil || string(head[:len(fileMark)]) != fileMark {
		err = fmt.Errorf("%s is not a file of history", path)
	} else if version := head[len(fileMark)]; version != Version {
		err = events.Refuse(events.Unsupported, "%s has format version %d; this release reads version %d", path, version, Version)
	} else {
		s.Decoder, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *source) close() {
	s.Close()
	_ = s.file.Close() // it was only read
}

// writeWhole makes a file that is either whole or absent.
func writeWhole(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // what it leaves is tidied at the next start
	stream, err := compress(file)
	if err != nil {
		return err
	}
	if err := errors.Join(write(stream), stream.Close()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func readWhole(path string, read func(io.Reader) error) error {
	s, err := openSource(path)
	if err != nil {
		return err
	}
	defer s.close()
	if err = read(s); err == nil {
		_, err = io.Copy(io.Discard, s) // the checksum comes last
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeValue(path string, value any) error {
	return writeWhole(path, func(w io.Writer) error { return events.NewEncoder(w).Encode(value) })
}

func readValue(path string, value any) error {
	return readWhole(path, func(r io.Reader) error { return events.NewStream(r, false).Decode(value) })
}

func readSnapshot(path string) (view *state.State, err error) {
	err = readWhole(path, func(r io.Reader) (err error) {
		view, err = state.ReadSnapshot(r)
		return err
	})
	return view, err
}
