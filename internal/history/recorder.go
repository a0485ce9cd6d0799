package history

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

// When a segment ends. A snapshot costs as much as many entries, so a busy
// cluster puts it off for as long as a view of the past can afford.
const (
	longestReplay = time.Second
	quietReplay   = longestReplay / 4
	longestTime   = 6 * time.Hour    // history is dropped a segment at a time
	leastSegments = 8                // in the size limit, for the same reason
	clockJump     = 10 * time.Second // a search by time needs a segment's times in order
)

// restAfterFailure spares a full disk a snapshot for every entry.
const restAfterFailure = 10 * time.Second

// recorder writes the segments. No failure stops it for good: it leaves a gap.
type recorder struct {
	dir      string
	limits   Limits
	segments []segment
	latest   *state.State
	grown    chan struct{}

	journal      *journalWriter // of the last segment, if that is open
	tip          *state.State   // where that ends
	replay       time.Duration  // an estimate, for that segment
	began        time.Time      // that segment
	busy         bool           // since the last tick
	saving       *saving
	restingUntil time.Time
	closed       bool
}

// saving is a snapshot on its way to disk, while entries go on being recorded.
type saving struct {
	done chan struct{}
	err  error
}

func (r *recorder) last() *segment { return &r.segments[len(r.segments)-1] }

func (r *recorder) has(index uint64) bool { return len(r.segments) > 0 && index <= r.last().Last }

func (r *recorder) record(c change) {
	if r.has(c.After.Index) {
		return
	}
	if r.journal == nil || r.last().Last != c.Before.Index || r.replay >= longestReplay && !r.stillSaving() {
		if r.begin(c.Before); r.journal == nil {
			return
		}
	}
	s := r.last()
	next := &record{Index: c.After.Index, Stamp: c.After.Stamp, Chain: c.After.Chain, Entry: c.encoded, LastApp: c.After.LastApp}
	next.Notes, next.Retired = describe(c.Step), retired(c.Step)
	if s.First == s.Last || c.Before.Stamp.Wall/sampleEvery != c.After.Stamp.Wall/sampleEvery {
		next.Sample = new(report.Sample(c.Before))
	}
	if err := r.journal.append(next); err != nil {
		r.fail(err)
		return
	}
	s.add(next)
	s.notes = append(s.notes, next.placedNotes()...)
	r.tip, r.busy = c.After, true
	r.replay += replayTime(c.Step)
	if from, to := c.Before.Stamp, c.After.Stamp; from.Wall != 0 && (to.Wall.Time().Sub(from.Wall.Time())-(to.Now-from.Now)).Abs() > clockJump {
		r.begin(c.After)
	}
}

// replayTime is estimated and not measured, or a starved machine would take the most snapshots.
func replayTime(step Step) time.Duration {
	const perEntry, perEvent, perContainer = 30 * time.Microsecond, 4 * time.Microsecond, 200 * time.Nanosecond
	granted := int(step.After.LastContainer - step.Before.LastContainer)
	ended := granted + step.Before.LiveContainers() - step.After.LiveContainers()
	return perEntry + time.Duration(len(step.Entry.Events))*perEvent + time.Duration(granted+2*ended)*perContainer
}

// reach starts again after a gap, without waiting for another entry.
func (r *recorder) reach(latest *state.State) {
	if r.latest != nil && latest.Index < r.latest.Index {
		return
	}
	if !r.has(latest.Index) {
		r.begin(latest)
	}
	if latest != r.latest {
		close(r.grown)
		r.latest, r.grown = latest, make(chan struct{})
	}
}

// begin ends the open segment and starts another, unless the recorder is resting.
func (r *recorder) begin(base *state.State) {
	if r.end(); r.closed || time.Now().Before(r.restingUntil) {
		return
	}
	s := newSegment(r.dir, base)
	if n := len(r.segments); n > 0 && r.last().First == s.First { // it has no entries
		r.segments = r.segments[:n-1]
	}
	s.remove()
	journal, err := createJournal(s.path+journalFile, &s.summary)
	if err != nil {
		s.remove()
		r.fail(err)
		return
	}
	if n := len(r.segments); n > 1 {
		r.segments[n-2].notes, r.segments[n-2].recent = nil, false
	}
	snapshot := &saving{done: make(chan struct{})}
	go func() {
		snapshot.err = writeWhole(s.path+snapshotFile, base.WriteSnapshot)
		close(snapshot.done)
	}()
	r.segments, r.journal, r.tip, r.replay, r.saving = append(r.segments, s), journal, base, 0, snapshot
	r.began = time.Now()
}

func (r *recorder) end() {
	if r.awaitSnapshot(); r.journal == nil {
		return
	}
	if err := r.journal.close(); err != nil {
		r.fail(err)
		return
	}
	s := r.last()
	r.journal, s.Samples = nil, append(s.Samples, report.Sample(r.tip))
	if err := s.seal(); err != nil {
		r.fail(err)
	}
}

func (r *recorder) stillSaving() bool {
	if r.saving != nil {
		select {
		case <-r.saving.done:
			r.awaitSnapshot()
		default:
		}
	}
	return r.saving != nil
}

func (r *recorder) awaitSnapshot() {
	if snapshot := r.saving; snapshot != nil {
		<-snapshot.done
		if r.saving, r.last().base = nil, nil; snapshot.err != nil {
			r.fail(snapshot.err)
		}
	}
}

// fail cuts the open segment back to what reached the disk.
func (r *recorder) fail(cause error) {
	slog.Warn("history is not being recorded, and will have a gap", "error", cause)
	r.restingUntil = time.Now().Add(restAfterFailure)
	if r.awaitSnapshot(); r.journal == nil {
		return
	}
	_ = r.journal.close() // what it could not write is the gap
	r.journal = nil
	s, err := loadSegment(r.last().path)
	if _, missing := os.Stat(s.path + snapshotFile); err == nil && missing == nil {
		*r.last() = s
		return
	}
	s.remove()
	r.segments = r.segments[:len(r.segments)-1]
}

func (r *recorder) flush() {
	if r.journal != nil {
		if err := r.journal.flush(); err != nil {
			r.fail(err)
		}
	}
}

func (r *recorder) sync() error {
	if r.flush(); r.journal == nil {
		return nil
	}
	return errors.Join(r.journal.file.Sync(), durable.SyncDir(r.dir))
}

func (r *recorder) tick() error {
	if r.flush(); !r.stillSaving() && r.journal != nil {
		s := r.last()
		s.measure()
		large := r.limits.Size > 0 && s.bytes-snapshotBytes(s) > r.limits.Size/leastSegments
		old := time.Since(r.began) > longestTime || r.limits.Age > 0 && time.Since(r.began) > r.limits.Age/leastSegments
		if s.Last > s.First && (large || !r.busy && r.replay >= quietReplay || old) {
			r.begin(r.tip)
		}
	}
	r.busy = false
	r.prune(events.WallTime(program.CautiousNow().UnixMilli()))
	return nil
}

func snapshotBytes(s *segment) int64 {
	if info, err := os.Stat(s.path + snapshotFile); err == nil {
		return info.Size()
	}
	return 0
}

func (r *recorder) close() error {
	r.end()
	r.closed = true
	return nil
}
