package transport

import (
	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

// OnAssignment passes on what the leader pushes to this connection's node.
func (c *Conn) OnAssignment(handle func(*events.Assignment)) error {
	_, err := c.nc.Subscribe(AssignSubject(c.self), func(message *nats.Msg) {
		if assignment := new(events.Assignment); events.DecodeResult(message.Data, assignment) == nil {
			handle(assignment)
		}
	})
	return err
}

// OnQuestion answers the leader's questions to this connection's node, each on
// a goroutine of its own. The leader bounds how many are open.
func (c *Conn) OnQuestion(answer func(events.Body) (any, error)) error {
	_, err := c.nc.Subscribe(AskSubject(c.self), func(message *nats.Msg) {
		go func() {
			var result any
			call, err := events.DecodeCall(events.Identity{Role: events.RoleAdmin}, message.Data)
			if err == nil {
				result, err = answer(call.What.Body)
			}
			_ = message.Respond(events.EncodeReply(0, result, err)) // the asker tries again
		}()
	})
	return err
}
