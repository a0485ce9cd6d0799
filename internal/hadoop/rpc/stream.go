package rpc

import (
	"bufio"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	writeTimeout  = 30 * time.Second
	lingerTimeout = 2 * time.Second
)

// A stream carries frames for either end of a connection. One goroutine reads it; any may write.
type stream struct {
	conn net.Conn
	in   *bufio.Reader

	writing sync.Mutex
	out     io.Writer
}

func newStream(conn net.Conn) *stream {
	return &stream{conn: conn, in: bufio.NewReaderSize(conn, bufferSize), out: conn}
}

// receive reads a frame, decodes its first messages, and returns the rest.
func (s *stream) receive(limit int, messages ...proto.Message) (frame, error) {
	f, err := readFrame(s.in, limit)
	if err == nil {
		err = f.decode(messages...)
	}
	return f, err
}

// send writes one frame. A failure closes the connection, as the peer may hold half a frame.
func (s *stream) send(messages ...proto.Message) error {
	b, err := encodeFrame(messages...)
	if err == nil {
		s.writing.Lock()
		defer s.writing.Unlock()
		_ = s.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
		_, err = s.out.Write(b)
	}
	if err != nil {
		_ = s.conn.Close()
	}
	return err
}

// refuse tells the client why its connection ends. It then waits briefly for the client to hang
// up, because closing with bytes unread would reset the connection and lose the reason.
func (s *stream) refuse(reason error, code int32) {
	if s.send(fatalHeader(reason, code)) == nil {
		_ = s.conn.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, s.conn)
	}
}

// isGone reports whether err means that the peer has left or fallen silent.
func isGone(err error) bool {
	_, failed := errors.AsType[*net.OpError](err)
	return failed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
