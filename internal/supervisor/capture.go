//go:build linux

package supervisor

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pipeChunk = 64 << 10
	// lastChunks covers the largest pipe, and bounds the wait for a writer that has escaped.
	lastChunks = 64
)

var chunks = sync.Pool{New: func() any { return new([pipeChunk]byte) }}

// stream copies a pipe to a spool. Given a file, a container would
// truncate it with every "> /dev/stdout".
type stream struct {
	pipe   *os.File
	spool  *spool
	done   chan struct{}
	warned bool
}

// capture returns the end of a new stream that a container writes to.
func (s *supervisor) capture(l Launch, path string) (*os.File, error) {
	spool, err := newSpool(path, l.MaxOutput)
	if err != nil {
		return nil, err
	}
	var ends [2]int // os.Pipe would make the container's end non-blocking too
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	err = unix.SetNonblock(ends[0], true)
	reader, writer := os.NewFile(uintptr(ends[0]), path), os.NewFile(uintptr(ends[1]), path)
	if err == nil && l.Account != nil { // opening /dev/stdout takes rights to the pipe
		err = writer.Chown(int(l.Account.UID), int(l.Account.GID))
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close(), writer.Close())
	}
	out := &stream{pipe: reader, spool: spool, done: make(chan struct{})}
	s.streams[l.ID] = append(s.streams[l.ID], out)
	go out.copy()
	return writer, nil
}

// finishOutput returns once all that an ended container wrote is in its files.
func (s *supervisor) finishOutput(id uint64) {
	for _, out := range s.streams[id] {
		warn("cannot interrupt a read", out.pipe.SetReadDeadline(time.Now()))
		<-out.done
		closeOrWarn(out.pipe)
	}
	delete(s.streams, id)
}

func (s *stream) copy() {
	defer close(s.done)
	raw, err := s.pipe.SyscallConn()
	for open := true; open && err == nil; {
		err = raw.Read(func(fd uintptr) bool {
			n, err := s.move(fd)
			open = n != 0
			return !errors.Is(err, unix.EAGAIN)
		})
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = raw.Control(func(fd uintptr) {
			for range lastChunks {
				if n, _ := s.move(fd); n <= 0 {
					return
				}
			}
		})
	}
	warn("cannot read a container's output", err)
}

// move copies one chunk. It holds the buffer only meanwhile, since
// most containers are quiet. What cannot be stored is dropped, so the work goes on.
func (s *stream) move(pipe uintptr) (n int, readErr error) {
	chunk := chunks.Get().(*[pipeChunk]byte)
	defer chunks.Put(chunk)
	if n, readErr = unix.Read(int(pipe), chunk[:]); n <= 0 {
		return n, readErr
	}
	if err := s.spool.write(chunk[:n]); err != nil && !s.warned {
		s.warned = true
		warn("dropping a container's output", err)
	}
	return n, nil
}
