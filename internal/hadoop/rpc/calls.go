package rpc

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	maxCalls = 64 // at once, on one connection

	// Java pings every minute while it waits for a reply, and hangs up when it is not waiting.
	idleTimeout = 5 * time.Minute
)

// serveCalls starts each call that arrives, until the stream fails.
func (s *Server[C]) serveCalls(ctx context.Context, st *stream, caller C, running *sync.WaitGroup) error {
	// One budget bounds both the number of running calls and the sum of their sizes.
	budget := semaphore.NewWeighted(maxFrame)
	for {
		_ = st.conn.SetReadDeadline(time.Now().Add(idleTimeout))
		f, err := readFrame(st.in, maxFrame)
		if err != nil {
			return err
		}
		cost := int64(max(len(f), maxFrame/maxCalls))
		var header pb.CallHeader
		if err := f.decode(&header); err != nil {
			return err
		}
		switch id := header.GetCallId(); {
		case id == pingID, id == contextID: // The token, not the context, says who is calling.
			continue
		case id < 0, header.GetKind() != protobufKind:
			return fmt.Errorf("call %d of kind %d is not a protobuf call", id, header.GetKind())
		}
		if err := budget.Acquire(ctx, cost); err != nil {
			return err
		}
		m, request, err := s.decodeCall(f)
		running.Go(func() {
			defer budget.Release(cost)
			var response proto.Message
			if err == nil {
				response, err = m.call(ctx, caller, request)
			}
			// A failed send closes the connection, which ends the loop.
			switch {
			case ctx.Err() != nil: // Clients retry after a lost connection, but not after an exception.
			case err != nil:
				_ = st.send(errorHeader(&header, err))
			default:
				_ = st.send(replyHeader(&header), response)
			}
		})
	}
}

func (s *Server[C]) decodeCall(f frame) (m method[C], request proto.Message, err error) {
	var name pb.MethodHeader
	if err := f.decode(&name); err != nil {
		return m, nil, err
	}
	m, ok := s.methods[methodName{name.GetProtocol(), name.GetMethod()}]
	if !ok {
		return m, nil, NoSuchMethod.Errorf("Weft does not support %.100s of %.200s", name.GetMethod(), name.GetProtocol())
	}
	request = m.newRequest()
	return m, request, f.decode(request)
}

func (m method[C]) call(ctx context.Context, caller C, request proto.Message) (_ proto.Message, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a Hadoop RPC handler panicked", "cause", cause, "stack", string(debug.Stack()))
			err = IO.Errorf("internal error in Weft; the server's log has the details")
		}
	}()
	return m.handle(ctx, caller, request)
}
