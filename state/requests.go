package state

import (
	"bytes"
	"cmp"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Shape is what every container of a request needs.
type Shape struct {
	Size         resources.Vector
	Priority     int
	Master       bool // the container of an application master, which never borrows
	Gang         bool
	MaxLive      int
	TimeLimit    time.Duration
	events.Where // with its lists of places sorted
}

// Equal compares shapes as they are stored, so that it cannot matter whether
// an empty list is nil.
func (s *Shape) Equal(other *Shape) bool {
	return s.Size == other.Size && bytes.Equal(events.Encode(s), events.Encode(other))
}

// StageAsk is the Ask of a request that is a stage of a job.
const StageAsk = -1

// Request is a stage of a job, or an ask of a master.
type Request struct {
	App        events.AppID
	Ask        int64
	Attempt    int // of the master that asked
	Shape      *Shape
	Ledger     LedgerID
	Reserved   int // containers that nodes keep room for
	Favoured   int // containers that it is first in line to have, until FavourEnds
	FavourEnds time.Duration
	TimeUp     time.Duration // the deadline that is set for its oldest container
	Want       int           // containers to place now
	Since      time.Duration // when it began to wait

	Live, Ended List

	Gate              Gate
	NextIndex         int // the first task that has never been placed
	Succeeded, Failed int
	Resting           int // tasks that wait out a back-off
	Gang              Gang
}

// Gang is the present generation of a stage that runs as one.
type Gang struct {
	Failures int           // of earlier generations
	Due      time.Duration // when all its members must be running
	Head     events.NodeID // of its first member
	Port     int
	Ending   GangEnding
}

// GangEnding says what follows once the members that are left have stopped.
type GangEnding uint8

// The endings.
const (
	GangIntact GangEnding = iota
	GangRestarts
	GangRetries // after a back-off
	GangFails
)

// Open returns how many of a request's containers may be placed now, nodes and
// queue limits permitting.
func (s *State) Open(request *Request) int {
	if request.Want == 0 || s.Apps.Get(request.App).Admission != Admitted {
		return 0
	}
	if request.Shape.MaxLive > 0 {
		return max(min(request.Want, request.Shape.MaxLive-request.Live.Len), 0)
	}
	return request.Want
}

// Owed returns how many containers a request may take ahead of its turn. One
// that has had to reserve would otherwise lose the room of each container that
// ends to smaller work, and have to reserve it all over again.
func (r *Request) Owed() int { return max(r.Reserved, r.Favoured-r.Live.Len) }

// Gate says whether a stage may run.
type Gate uint8

// The gates.
const (
	GateOpen    Gate = iota
	GateClosed       // until earlier stages have succeeded
	GateSkipped      // one of them has failed
)

// IsStage reports whether the cluster runs the request's tasks itself.
func (r *Request) IsStage() bool { return r.Ask == StageAsk }

// AppRequest lists an application's requests by ask, latest first.
type AppRequest struct {
	App     events.AppID
	Ask     int64
	Request events.RequestID
}

func (a AppRequest) compare(b AppRequest) int {
	return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Ask, b.Ask), cmp.Compare(b.Request, a.Request))
}

// Rerun is a task that has run and not succeeded.
type Rerun struct {
	Request  events.RequestID
	At       time.Duration // when it may run again: zero for now, or Never
	Index    int
	Failures int
}

func (a Rerun) compare(b Rerun) int {
	return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.At, b.At), cmp.Compare(a.Index, b.Index))
}

// RequestsOf returns the ids of an application's requests.
func (s *State) RequestsOf(app events.AppID) (ids []events.RequestID) {
	for item := range s.AppRequests.From(AppRequest{app, StageAsk, s.LastRequest}) {
		if item.App != app {
			break
		}
		ids = append(ids, item.Request)
	}
	return ids
}

// LatestAsk returns the latest request made under a master's ask id, or zero.
func (s *State) LatestAsk(app events.AppID, ask int64) events.RequestID {
	if item, _ := s.AppRequests.First(AppRequest{app, ask, s.LastRequest}); item.App == app && item.Ask == ask {
		return item.Request
	}
	return 0
}

// Stage returns the stage that a request runs, or nil for a master's ask.
func (s *State) Stage(id events.RequestID) *events.Stage {
	request := s.Requests.Get(id)
	if !request.IsStage() {
		return nil
	}
	app := s.Apps.Get(request.App)
	return &app.Job.Stages[id-app.Stages]
}

// SetWant changes how many containers a request waits for.
func (s *State) SetWant(id events.RequestID, want int) {
	request := s.Requests.Edit(id)
	if request.Want == 0 && want > 0 {
		request.Since = s.Stamp.Now
	}
	s.EditApp(request.App).Tasks.Waiting += want - request.Want
	request.Want = want
	s.trimReservations(id, want)
	s.Mix(uint64(id), uint64(want))
}
