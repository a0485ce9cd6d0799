//go:build linux

package supervisor

import (
	"os"
	"time"
)

const shutdownGrace = 2 * time.Second

// supervisor is the state of the one goroutine that forks, reaps and records.
type supervisor struct {
	dir      string
	devNull  *os.File
	journal  *journal
	forest   *forest
	workDirs *workDirs
	hub      *hub
	streams  map[uint64][]*stream // by container

	queued  []Launch // waiting to share one sync
	changes []Status // not yet reported
}

// run serves until quit, and then until every container is gone.
func (s *supervisor) run(childExits, quit <-chan os.Signal) error {
	for {
		select {
		case conn := <-s.hub.arrivals:
			s.hub.welcome(conn, s.journal.all())
		case p := <-s.hub.departures:
			s.hub.drop(p)
		case r := <-s.hub.requests:
			s.handleBatch(r)
		case <-childExits:
		case <-s.forest.nextSweep():
		case <-s.forest.oomCheck:
			s.forest.stopOutOfMemory()
		case <-quit:
			return s.shutDown(childExits)
		}
		s.sweepAndReport()
	}
}

func (s *supervisor) shutDown(childExits <-chan os.Signal) error {
	s.hub.stopListening()
	s.forest.interrupt("the supervisor was shut down while the container ran", shutdownGrace)
	for s.sweepAndReport(); !s.forest.empty(); s.sweepAndReport() {
		select {
		case <-childExits:
		case <-s.forest.nextSweep():
		}
	}
	s.hub.hangUp()
	return s.journal.sync()
}

// handleBatch handles first and the requests that are already waiting behind it.
func (s *supervisor) handleBatch(first request) {
	s.handle(first)
	for n := len(s.hub.requests); n > 0 && len(s.queued)+len(s.changes) < maxBatch; n-- {
		s.handle(<-s.hub.requests)
	}
	s.launchQueued()
}

func (s *supervisor) handle(r request) {
	for _, l := range r.Start {
		if !s.journal.knows(l.ID) {
			s.journal.put(Status{ID: l.ID, Outcome: Running})
			s.queued = append(s.queued, l)
		} else {
			s.workDirs.dropPrepared(l)
		}
	}
	if len(r.Stop) > 0 {
		s.launchQueued()
		s.stop(r.Stop, r.Grace)
	}
	for _, id := range r.Forget {
		if s.journal.statuses[id].Outcome != Running { // an unknown id reads as Running too
			warn("cannot stamp a container's output", stampOutput(s.dir, id, time.Now()))
			warn("cannot delete a working directory", s.workDirs.discard(id))
			s.journal.forget(id)
		}
	}
}

func (s *supervisor) launchQueued() {
	if len(s.queued) == 0 {
		return
	}
	err := s.journal.sync()
	for _, l := range s.queued {
		if err != nil {
			s.record(nodeFault(l.ID, err))
		} else {
			s.record(s.launch(l))
		}
		s.workDirs.dropPrepared(l)
	}
	s.queued = nil
}

func (s *supervisor) stop(ids []uint64, grace time.Duration) {
	s.forest.stop(ids, grace)
	barred := false
	for _, id := range ids {
		if !s.journal.knows(id) {
			s.record(interrupted(id, "never started"))
			barred = true
		}
	}
	if barred {
		warn("cannot write the journal", s.journal.sync())
	}
}

func (s *supervisor) record(status Status) {
	if status.Outcome != Running { // that is written before the fork
		s.finishOutput(status.ID)
		s.journal.put(status)
	}
	s.changes = append(s.changes, status)
}

func (s *supervisor) sweepAndReport() {
	for _, status := range s.forest.sweep() {
		s.record(status)
	}
	// Holding endings back on a full disk would keep their resources taken.
	if len(s.journal.unsaved) > 0 {
		warn("cannot write the journal", s.journal.flush())
	}
	if len(s.changes) > 0 {
		s.hub.broadcast(s.changes)
		s.changes = nil
	}
}
