// Package history keeps what a controller has applied, and answers questions
// about the past.
//
// An archive is a directory of segments. Each is a snapshot of the state and a
// journal of the entries that followed, so any moment is one short replay away.
// Beside each entry the journal has what happened in words, and now and then a
// sample of the load, so that neither needs a replay.
package history

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/state"
)

// Limits say when the oldest history is dropped. Zero is no limit.
type Limits struct {
	Size int64 // in bytes on disk
	Age  time.Duration
}

// DefaultLimits are those of a controller that is given none.
var DefaultLimits = Limits{Size: 4 << 30, Age: 30 * 24 * time.Hour}

// Archive is the history in one directory. It is safe for concurrent use.
type Archive struct {
	queue       chan change // nil if the archive is only read
	queuedBytes atomic.Int64
	latest      atomic.Pointer[state.State] // whether or not it has been recorded
	wake        chan struct{}
	stop        context.CancelFunc
	running     sync.WaitGroup

	turn     *semaphore.Weighted // guards recorder; unlike a mutex, it lets a caller give up on a hung disk
	recorder recorder

	views              views
	walking, searching *semaphore.Weighted
	lastSearched       atomic.Pointer[segment] // with its notes, since the next page is likely to want them
}

// Read opens a history directory, or a copy of one, and changes nothing in it.
func Read(dir string) (*Archive, error) {
	segments, err := loadSegments(dir)
	if err != nil {
		return nil, err
	}
	return &Archive{
		recorder: recorder{dir: dir, segments: segments, grown: make(chan struct{})}, stop: func() {},
		turn: semaphore.NewWeighted(1), views: views{turn: semaphore.NewWeighted(1)},
		walking: semaphore.NewWeighted(2), searching: semaphore.NewWeighted(2),
	}, nil
}

// Open opens a controller's archive, to go on from where it ends.
func Open(dir string, limits Limits) (*Archive, error) {
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	a, err := Read(dir)
	if err != nil {
		return nil, err
	}
	a.queue, a.wake, a.recorder.limits = make(chan change, queueLength), make(chan struct{}, 1), limits
	a.recorder.tidy()
	ctx, stop := context.WithCancel(context.Background())
	a.stop = stop
	a.running.Go(func() { a.keepRecording(ctx) })
	return a, nil
}

// Close writes out all that has been recorded.
func (a *Archive) Close() error {
	a.stop()
	a.running.Wait()
	return a.caughtUp(context.Background(), (*recorder).close)
}

// Span is a stretch of history without gaps: the states after entries First to Last.
type Span struct {
	First, Last uint64
	From, Until events.WallTime
}

// Spans returns what is kept, oldest first.
func (a *Archive) Spans() []Span {
	kept, _ := a.kept(context.Background(), false) // only a context can fail it
	return kept.spans()
}

// contents is the archive at one moment. Later recording does not change it.
type contents struct {
	segments []segment
	latest   *state.State    // nil if the archive is only read, or is ahead of a controller that has restarted
	grown    <-chan struct{} // closed when there is more
}

// kept returns everything applied so far. If it is to be replayed, the open journal must be on disk.
func (a *Archive) kept(ctx context.Context, toReplay bool) (c contents, err error) {
	err = a.caughtUp(ctx, func(r *recorder) error {
		if toReplay {
			r.flush()
		}
		c = contents{slices.Clone(r.segments), r.latest, r.grown}
		if r.latest != nil && r.has(r.latest.Index+1) {
			c.latest = nil
		}
		return nil
	})
	return c, err
}

// followsGap reports whether history is missing just before a segment.
func (c contents) followsGap(i int) bool {
	if i == 0 {
		return c.segments[0].First > 1 // the first entry founds the cluster
	}
	return !c.segments[i].continues(&c.segments[i-1])
}

// endsInGap reports whether entries have been applied that could not be recorded.
func (c contents) endsInGap() bool {
	return c.latest != nil && (len(c.segments) == 0 || c.latest.Index > c.segments[len(c.segments)-1].Last)
}

func (c contents) spans() (spans []Span) {
	for i, s := range c.segments {
		if i == 0 || c.followsGap(i) {
			spans = append(spans, s.Span)
		}
		spans[len(spans)-1].Last, spans[len(spans)-1].Until = s.Last, s.Until
	}
	return spans
}

// unlessPruned explains a file that went between being listed and being read.
func unlessPruned(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return events.Refuse(events.NotFound, "that part of the history is no longer kept")
	}
	return err
}

func timeText(t events.WallTime) string { return t.Time().Format(time.RFC3339) }
