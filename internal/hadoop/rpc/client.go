package rpc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
)

// Client is just enough of a client to test servers with. Its calls take turns, and it never
// reconnects. An exception from the server is returned as an *Error.
type Client struct {
	stream *stream
	id     []byte

	calling sync.Mutex
	next    int32
}

// Dial connects and authenticates. With a nil token it succeeds, and the first call is refused.
func Dial(ctx context.Context, address string, token *pb.Token, private bool) (*Client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return newClient(ctx, conn, token, private)
}

func newClient(ctx context.Context, conn net.Conn, token *pb.Token, private bool) (*Client, error) {
	c := &Client{stream: newStream(conn), id: []byte(rand.Text()[:16])}
	if err := c.during(ctx, func() error { return c.open(token, private) }); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// Close hangs up.
func (c *Client) Close() error { return c.stream.conn.Close() }

// Call makes one call. If ctx ends first, the client is closed.
func (c *Client) Call(ctx context.Context, protocol, method string, request, response proto.Message) error {
	c.calling.Lock()
	defer c.calling.Unlock()
	id := c.next
	c.next++
	return c.during(ctx, func() error { return c.exchange(id, response, methodHeader(protocol, method), request) })
}

func (c *Client) during(ctx context.Context, work func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	err := work()
	if !stop() {
		return ctx.Err()
	}
	return err
}

func (c *Client) exchange(id int32, response proto.Message, request ...proto.Message) error {
	if err := c.stream.send(append([]proto.Message{callHeader(id, c.id)}, request...)...); err != nil {
		return err
	}
	var header pb.ReplyHeader
	body, err := c.stream.receive(maxFrame, &header)
	if err != nil {
		return err
	}
	if err := exceptionIn(&header); err != nil {
		return err
	}
	if got := int32(header.GetCallId()); got != id {
		return fmt.Errorf("call %d got the reply to call %d", id, got)
	}
	return body.decode(response)
}

func (c *Client) open(token *pb.Token, private bool) error {
	opening := append([]byte(preamble), 0)
	if token != nil {
		opening[len(preamble)] = withSASL
	}
	if _, err := c.stream.conn.Write(opening); err != nil {
		return err
	}
	if token != nil {
		if err := c.authenticate(token, private); err != nil {
			return err
		}
	}
	return c.stream.send(callHeader(contextID, c.id), &pb.Empty{})
}

func (c *Client) authenticate(token *pb.Token, private bool) error {
	var offer, outcome pb.Sasl
	if err := c.exchange(saslID, &offer, &pb.Sasl{State: pb.Sasl_NEGOTIATE.Enum()}); err != nil {
		return err
	}
	if len(offer.Choices) == 0 {
		return errors.New("the server offers no way to authenticate")
	}
	fields, err := parseDirectives(offer.Choices[0].Challenge)
	if err != nil {
		return err
	}
	d := &digest{identifier: token.Identifier, password: token.Password, nonce: fields["nonce"], clientNonce: rand.Text(), qop: qopPlain}
	if private {
		d.qop = qopPrivate
	}
	if err := c.exchange(saslID, &outcome, &pb.Sasl{State: pb.Sasl_INITIATE.Enum(), Token: d.answer(), Choices: offer.Choices[:1]}); err != nil {
		return err
	}
	if string(outcome.Token) != d.serverProof() {
		return errors.New("the server does not know the token's password")
	}
	if private {
		c.stream.encrypt(d, toClient, toServer, callHeader(saslID, c.id))
	}
	return nil
}
