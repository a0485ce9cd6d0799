package rpc

import (
	"bufio"
	"bytes"
	"context"
	"crypto/cipher"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/hadoop/pb"
)

// A scriptedConn reads prepared bytes and keeps what is written.
type scriptedConn struct {
	net.Conn
	script  io.Reader
	written bytes.Buffer
}

func scripted(script []byte) *scriptedConn { return &scriptedConn{script: bytes.NewReader(script)} }

func (c *scriptedConn) Read(p []byte) (int, error)     { return c.script.Read(p) }
func (c *scriptedConn) Write(p []byte) (int, error)    { return c.written.Write(p) }
func (*scriptedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv6loopback} }
func (*scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (*scriptedConn) SetWriteDeadline(time.Time) error { return nil }

func framed(t testing.TB, messages ...proto.Message) []byte {
	b, err := encodeFrame(messages...)
	must(t, err)
	return b
}

func FuzzHandshake(f *testing.F) {
	opening := slices.Concat([]byte(preamble), []byte{withSASL}, framed(f, callHeader(saslID, nil), &pb.Sasl{State: pb.Sasl_NEGOTIATE.Enum()}))
	for _, method := range []string{tokenMethod, "SIMPLE"} {
		answer := &pb.Sasl{State: pb.Sasl_INITIATE.Enum(), Token: []byte(javaAnswer), Choices: []*pb.Sasl_Choice{{Method: &method}}}
		f.Add(slices.Concat(opening, framed(f, callHeader(saslID, nil), answer), framed(f, callHeader(contextID, nil))))
	}
	f.Add([]byte(preamble + "\x00\xff\xff\xff\xff"))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	s := NewServer(func(_ context.Context, identifier []byte) (string, []byte, error) {
		return string(identifier), []byte(password), nil
	}, noToken)
	f.Fuzz(func(t *testing.T, script []byte) {
		fuzzcap.Watch(t)
		if caller, err := s.handshake(t.Context(), newStream(scripted(script))); err == nil {
			t.Fatalf("%q got in without reading the challenge", caller)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte(javaAnswer))
	f.Add([]byte(`username="",qop=auth, cnonce=a=b,`))
	f.Fuzz(func(t *testing.T, answer []byte) {
		fuzzcap.Watch(t)
		d, _, err := parseAnswer(answer, "nonce")
		if err != nil || bytes.ContainsRune(answer, '\\') {
			return
		}
		again, proof, err := parseAnswer(d.answer(), "nonce")
		if err != nil || proof != again.clientProof() {
			t.Fatalf("%+v came back as %+v, %v", d, again, err)
		}
	})
}

func FuzzCalls(f *testing.F) {
	for _, method := range []string{"echo", "unknown"} {
		f.Add(slices.Concat(
			framed(f, callHeader(contextID, nil), &pb.Empty{}),
			framed(f, callHeader(0, []byte("client")), methodHeader(protocol, method), &pb.Pair{Value: new("hello")}),
			framed(f, callHeader(pingID, nil)),
		))
	}
	s := newTestServer()
	delete(s.methods, methodName{protocol, "act"}) // It can be told to hang.
	f.Fuzz(func(t *testing.T, script []byte) {
		fuzzcap.Watch(t)
		conn := scripted(script)
		var running sync.WaitGroup
		_ = s.serveCalls(t.Context(), newStream(conn), "ann", &running)
		running.Wait()
		for replies := newStream(scripted(conn.written.Bytes())); ; {
			var header pb.ReplyHeader
			body, err := replies.receive(maxFrame, &header)
			if isGone(err) {
				return
			}
			if err != nil || int32(header.GetCallId()) < 0 || (len(body) == 0) == (exceptionIn(&header) == nil) {
				t.Fatalf("replied with %v, %x, %v", &header, body, err)
			}
		}
	})
}

func FuzzUnwrap(f *testing.F) {
	d, _ := javaDigest(f)
	wrapped := func(t testing.TB, plain []byte) []byte {
		message := newSeal(d, toServer, cipher.NewCBCEncrypter).wrap(plain)
		return framed(t, callHeader(saslID, nil), &pb.Sasl{State: pb.Sasl_WRAP.Enum(), Token: message})
	}
	unwrapped := func(wire []byte) []byte {
		plain, _ := io.ReadAll(&unwrapper{in: bufio.NewReader(bytes.NewReader(wire)), seal: newSeal(d, toServer, cipher.NewCBCDecrypter)})
		return plain
	}
	genuine := []byte("genuine")
	f.Add(wrapped(f, genuine))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		if plain := unwrapped(data); len(plain) > 0 && !bytes.Equal(plain, genuine) {
			t.Fatalf("accepted the forgery %q", plain)
		}
		if plain := unwrapped(wrapped(t, data)); !bytes.Equal(plain, data) {
			t.Fatalf("%q came back as %q", data, plain)
		}
	})
}
