package bus

import (
	"context"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// Bus is a controller's own connection to NATS.
type Bus struct {
	name string
	door *door // unless the bus is external
	nc   *nats.Conn
}

// Start connects to the external bus if the credential names one, and otherwise starts a server.
func Start(config Config) (_ *Bus, err error) {
	self := config.Keyring.Self()
	b := &Bus{name: self.Name}
	options := []nats.Option{
		nats.CustomInboxPrefix(transport.Inbox(self) + "bus"), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("on the bus", "error", err) }),
	}
	if config.Keyring.Credential().Bus != nil {
		b.nc, err = joinExternal(config.Keyring, options)
		return b, err
	}
	if b.door, err = openDoor(config); err != nil {
		return nil, err
	}
	token, _ := b.door.gate.expect(party{id: self})
	if b.nc, err = nats.Connect("", append(options, nats.InProcessServer(b.door.server), nats.Token(token), nats.ReconnectWait(0))...); err != nil {
		b.door.close()
	}
	return b, err
}

// Close leaves the bus.
func (b *Bus) Close() {
	b.nc.Close()
	if b.door != nil {
		b.door.close()
	}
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

// ServeDirect takes the calls meant for this controller, and those for any.
func (b *Bus) ServeDirect(own, anyone func(events.Incoming)) error {
	_, err := b.serve(transport.Direct(b.name), own)
	if err == nil {
		_, err = b.serve(transport.Direct(transport.AnyController), anyone)
	}
	return err
}

func (b *Bus) serve(prefix string, handle func(events.Incoming)) (*nats.Subscription, error) {
	return b.subscribeInTurns(prefix+transport.AnySender, func(message *nats.Msg) {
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
		handle(events.Incoming{Call: call, From: call.Sender(from), ReplyTo: message.Reply, Size: len(message.Data)})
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
func (b *Bus) Ask(ctx context.Context, node events.Identity, body events.Body) ([]byte, error) {
	message, err := b.nc.RequestWithContext(ctx, transport.AskSubject(node), events.Encode(&events.Call{What: events.Tagged{Body: body}}))
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

// Presence says that a controller is on the bus.
type Presence struct {
	Who     events.Identity
	Epoch   uint64
	Applied uint64
}

// ShowPresence tells the controllers that this one is on the bus.
func (b *Bus) ShowPresence(p Presence) { b.Send(transport.Presence, events.Encode(&p)) }

// OnPresence passes on each ShowPresence.
func (b *Bus) OnPresence(handle func(Presence)) error {
	_, err := b.nc.Subscribe(transport.Presence, func(message *nats.Msg) {
		if p := (Presence{}); events.DecodeResult(message.Data, &p) == nil {
			handle(p)
		}
	})
	return err
}
