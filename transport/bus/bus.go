package bus

import (
	"context"
	"log/slog"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// Bus is a controller's server, and its own connection to it.
type Bus struct {
	name   string
	server *server.Server
	nc     *nats.Conn
}

// Start starts the server and connects to it.
func Start(config Config) (*Bus, error) {
	_, self, err := config.Credential.TLS()
	if err != nil {
		return nil, err
	}
	gate := newGate(self)
	s, err := startServer(config, gate)
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect("", nats.InProcessServer(s), nats.Token(gate.token),
		nats.CustomInboxPrefix(strings.TrimSuffix(transport.Inbox(self), ".")),
		nats.MaxReconnects(-1), nats.ReconnectWait(0), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("on the bus", "error", err) }))
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return &Bus{self.Name, s, nc}, nil
}

// Close stops the server.
func (b *Bus) Close() {
	b.nc.Close()
	b.server.Shutdown()
}

// Lead takes the calls meant for the leader, until stop is called. Only the
// leader subscribes, because the first answer to a call wins.
func (b *Bus) Lead(handle func(events.Incoming)) (stop func(), err error) {
	subscription, err := b.serve(transport.CallPrefix, handle)
	if err != nil {
		return nil, err
	}
	b.Send(transport.NewLeader, nil)
	return func() { _ = subscription.Unsubscribe() }, nil // fails only once closed
}

// ServeDirect takes the calls meant for this controller.
func (b *Bus) ServeDirect(handle func(events.Incoming)) error {
	for _, name := range []string{b.name, transport.AnyController} {
		if _, err := b.serve(transport.Direct(name), handle); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bus) serve(prefix string, handle func(events.Incoming)) (*nats.Subscription, error) {
	return b.nc.Subscribe(prefix+"*.*", func(message *nats.Msg) {
		from := transport.Sender(message.Subject)
		// NATS lets a sender name any reply subject, even one that it may not publish on.
		if message.Reply != "" && !strings.HasPrefix(message.Reply, transport.Inbox(from)) {
			return
		}
		call, err := events.DecodeCall(from, message.Data)
		if err != nil {
			b.Send(message.Reply, events.EncodeReply(0, nil, err))
			return
		}
		handle(events.Incoming{Call: call, From: from, ReplyTo: message.Reply, Size: len(message.Data)})
	})
}

// Send publishes a message, unless the subject is empty.
func (b *Bus) Send(subject string, data []byte) {
	if subject == "" {
		return
	}
	if err := b.nc.Publish(subject, data); err != nil && b.nc.IsConnected() {
		slog.Warn("a message was not sent", "subject", subject, "error", err)
	}
}

// Ask puts a question to a node and returns its encoded reply.
func (b *Bus) Ask(ctx context.Context, node string, body events.Body) ([]byte, error) {
	message, err := b.nc.RequestWithContext(ctx, transport.AskSubject(node), events.Encode(&events.Call{What: events.Tagged{Body: body}}))
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

// ShowPresence tells the controllers that this one is on the bus.
func (b *Bus) ShowPresence() { b.Send(transport.Presence, []byte(b.name)) }

// OnPresence passes on the name in each ShowPresence.
func (b *Bus) OnPresence(handle func(controller string)) error {
	_, err := b.nc.Subscribe(transport.Presence, func(message *nats.Msg) { handle(string(message.Data)) })
	return err
}
