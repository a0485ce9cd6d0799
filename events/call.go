package events

// Ticket makes a command take effect once. A session sends one command at a
// time, and repeats it under the same ticket until it has an answer.
type Ticket struct {
	Session  uint64
	Sequence uint64
}

// Call is a message to the controllers.
type Call struct {
	Ticket Ticket
	Seen   uint64 // the latest entry the caller has heard of; answers are never older
	What   Tagged
	For    *Identity // whom a controller speaks for
	At     WallTime  // if not zero, the past moment that a query is about
}

// Sender returns who is calling, given who sent the message.
func (c *Call) Sender(direct Identity) Identity {
	if c.For != nil {
		return *c.For
	}
	return direct
}

// AboutAnyTime reports whether a body is a query that can be asked of the past.
func AboutAnyTime(body Body) bool {
	switch query := body.(type) {
	case *Watch:
		return query.Hold <= 0
	case *ListApps, *ListContainers, *ListNodes, *ListLabels, *ListQueues, *ListUsage, *ListCredentials, *GetConfig, *CheckConfig, *Why, *DryRun:
		return true
	}
	return false
}

// DecodeCall reads and checks a message from outside.
func DecodeCall(sender Identity, data []byte) (Call, error) {
	var call Call
	if err := decode(data, MaxCallBytes, true, &call); err != nil {
		return Call{}, err
	}
	if call.For != nil && sender.Role != RoleController {
		return Call{}, Refuse(Forbidden, "%s may not speak for another", sender)
	}
	if err := Admit(call.Sender(sender), call.What.Body); err != nil {
		return Call{}, err
	}
	switch class := ClassOf(call.What.Body); {
	case class == Decision:
		return Call{}, Refuse(Forbidden, "only the leader makes that decision")
	case call.At != 0 && !AboutAnyTime(call.What.Body):
		return Call{}, Refuse(Invalid, "that cannot be asked of the past")
	case class != Once:
		call.Ticket = Ticket{}
	case call.Ticket.Session == 0 || call.Ticket.Sequence == 0:
		return Call{}, Refuse(Malformed, "a command needs a session and a sequence number")
	}
	return call, nil
}

// Incoming is a call that DecodeCall has accepted.
type Incoming struct {
	Call
	From    Identity
	ReplyTo string // empty if no answer is wanted
	Size    int
}

// Reply answers a call with a result or a refusal.
type Reply struct {
	Index   uint64 // the entry that the answer reflects
	Refusal *Refusal
	Result  []byte
}

// EncodeReply writes the answer to a call: err if there is one, or else result.
func EncodeReply(index uint64, result any, err error) []byte {
	if err != nil {
		return Encode(&Reply{Index: index, Refusal: AsRefusal(err)})
	}
	return Encode(&Reply{Index: index, Result: Encode(result)})
}

// DecodeResult reads a message from a controller or an agent. Fields added by
// a later release are skipped.
func DecodeResult(data []byte, result any) error { return decode(data, MaxReplyBytes, false, result) }

// Into returns the refusal, or decodes the result unless result is nil.
func (r *Reply) Into(result any) error {
	if r.Refusal != nil {
		return r.Refusal
	}
	if result == nil {
		return nil
	}
	return DecodeResult(r.Result, result)
}

// Receipt is the result of a command.
type Receipt struct {
	App   AppID
	Notes []string // what the caller might not expect, such as a size that was capped
}
