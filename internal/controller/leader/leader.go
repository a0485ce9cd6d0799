// Package leader is what the leading controller decides: which calls go into
// the next entry, which nodes are lost, and who is told what.
//
// It is a step function. Calls, commits and the time go in; entries and
// messages come out. It does no I/O, and nothing leaves it that is not committed.
package leader

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fair"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/state"
)

// Message is a reply to a call, or an assignment pushed to a node.
type Message struct {
	ReplyTo string
	Node    events.Identity // if ReplyTo is empty
	Data    []byte
}

// Keys do what needs the cluster's own key, which is never in the state.
type Keys interface {
	// MasterCredential returns the contents of a credential file.
	MasterCredential(events.Identity) []byte
	// Password returns a secret that only that party is told.
	Password(events.Identity) []byte
	Seal(secret []byte) []byte
	Open(sealed []byte) ([]byte, error)
}

// Leader lasts for as long as its entries commit. After any failure to commit,
// a new one starts from the replica's view.
type Leader struct {
	// Faults counts the decisions that the FSM refused, each a bug.
	Faults int

	view       *state.State // committed
	keys       Keys
	scheduler  *scheduler.Scheduler
	replan     bool
	nextReview time.Duration

	queue    *fair.Queue[events.Incoming]
	sessions sessionPace
	proposed bool
	owed     []answer // for the entry in flight

	liveness liveness
	held     held
	outbox   []Message
}

// New returns a Leader for a view that holds every committed entry.
func New(view *state.State, now events.Stamp, keys Keys) *Leader {
	return &Leader{
		view: view, keys: keys, scheduler: scheduler.New(), replan: true,
		queue: fair.NewQueue[events.Incoming](), sessions: sessionPace{paid: map[events.Identity]time.Duration{}},
		liveness: newLiveness(view, now.Now), held: newHeld(),
	}
}

// Takes reports whether a body is for Receive. The others need only a view.
func Takes(body events.Body) bool {
	switch b := body.(type) {
	case *events.Heartbeat, *events.Poll:
		return true
	case *events.Watch:
		return b.Hold > 0
	}
	return events.ClassOf(body) != events.Query
}

// Receive takes in a call.
func (l *Leader) Receive(call events.Incoming, now events.Stamp) {
	if err := Admit(l.view, call); err != nil {
		l.reply(call, nil, err)
		return
	}
	if submit, ok := call.What.Body.(*events.Submit); ok {
		l.seal(&submit.Job)
	}
	switch body := call.What.Body.(type) {
	case *events.Heartbeat:
		l.heartbeat(call.From.Name, body)
	case *events.Poll:
		l.hold(call, now.Now, body.Hold)
	case *events.Watch:
		l.hold(call, now.Now, body.Hold)
	default:
		l.enqueue(call, now.Now)
	}
}

func (l *Leader) enqueue(call events.Incoming, now time.Duration) {
	if !l.sessions.allows(l.view, call, now) {
		l.reply(call, nil, events.Refuse(events.Busy, "%s opens sessions too fast; send more commands through each connection", call.From))
	} else if !l.queue.Push(call.From, call.Size, call) {
		l.reply(call, nil, events.Refuse(events.Busy, "%s has too many commands waiting at the leader", call.From))
	}
}

func (l *Leader) seal(job *events.Job) {
	if job.Sealed = nil; len(job.Secrets) > 0 {
		job.Sealed, job.Secrets = l.keys.Seal(events.Encode(job.Secrets)), nil
	}
	if job.Guest != nil && len(job.Guest.Launch) > 0 {
		job.Guest.Launch = l.keys.Seal(job.Guest.Launch)
	}
}

// Admit refuses a call from a revoked credential, and one whose sender has heard of
// a later entry than the view has, which means that this controller has been deposed.
func Admit(view *state.State, call events.Incoming) error {
	if call.Seen > view.Index {
		return events.Refuse(events.Unavailable, "the controller that answered is no longer the leader")
	}
	return view.Trust(call.From)
}

// Tick lets time pass. onBus says whether this controller hears a majority of
// the controllers; while it does not, nobody's silence counts against them.
func (l *Leader) Tick(now events.Stamp, onBus bool) {
	l.liveness.tick(now.Now, onBus)
	l.releaseExpired(now.Now)
}

// Outbox returns the messages to send, and forgets them.
func (l *Leader) Outbox() []Message {
	out := l.outbox
	l.outbox = nil
	return out
}

func (l *Leader) reply(call events.Incoming, result any, err error) {
	if call.ReplyTo != "" {
		l.outbox = append(l.outbox, Message{ReplyTo: call.ReplyTo, Data: events.EncodeReply(l.view.Index, result, err)})
	}
}
