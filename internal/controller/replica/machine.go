package replica

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/state"
)

// snapshotAfter is how much log a restart may have to replay.
const snapshotAfter = 32 << 20

// machine adapts the FSM to Raft, and publishes a view after each entry.
type machine struct {
	latest       atomic.Pointer[applied]
	fault        error
	faults       chan error
	logBytes     int
	wantSnapshot chan struct{}
}

type applied struct {
	view *state.State
	at   time.Time
}

func newMachine() *machine {
	m := &machine{faults: make(chan error, 1), wantSnapshot: make(chan struct{}, 1)}
	m.publish(state.New())
	return m
}

func (m *machine) publish(view *state.State) { m.latest.Store(&applied{view, time.Now()}) }

// View returns the state after the last entry applied.
func (m *machine) View() *state.State { return m.latest.Load().view }

// Clock returns a reader of the leader's clocks. Cluster time goes on from the
// last entry by this machine's monotonic clock, so no wall clock can move it.
func (m *machine) Clock() func() events.Stamp {
	latest := m.latest.Load()
	origin := latest.at.Add(-latest.view.Stamp.Now)
	return func() events.Stamp {
		now := time.Now()
		return events.Stamp{Now: now.Sub(origin), Wall: events.WallTime(now.UnixMilli())}
	}
}

// Faults delivers the reason why this replica can no longer be trusted.
func (m *machine) Faults() <-chan error { return m.faults }

func (m *machine) Apply(log *raft.Log) any {
	if m.fault != nil {
		return m.fault
	}
	view, err := applyEntry(m.View(), log.Data)
	if errors.Is(err, fsm.ErrVoid) {
		return err
	}
	if err != nil {
		m.fault = fmt.Errorf("at Raft index %d: %w", log.Index, err)
		m.faults <- m.fault
		return m.fault
	}
	m.publish(view)
	if m.logBytes += len(log.Data); m.logBytes >= snapshotAfter && len(m.wantSnapshot) == 0 {
		m.logBytes = 0
		m.wantSnapshot <- struct{}{}
	}
	return view
}

func applyEntry(view *state.State, data []byte) (*state.State, error) {
	entry, err := events.DecodeEntry(data)
	if err != nil {
		return nil, err
	}
	return fsm.ApplyEntry(view, entry)
}

// StoreConfiguration exists so that Raft counts a membership change as applied;
// otherwise it takes no snapshot until another entry follows.
func (m *machine) StoreConfiguration(uint64, raft.Configuration) {}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	m.logBytes = 0
	return snapshot{m.View()}, m.fault
}

func (m *machine) Restore(source io.ReadCloser) error {
	view, err := state.ReadSnapshot(source)
	if err == nil {
		m.publish(view)
	}
	return err
}

type snapshot struct{ view *state.State }

func (s snapshot) Persist(sink raft.SnapshotSink) error { return s.view.WriteSnapshot(sink) }

func (snapshot) Release() {}
