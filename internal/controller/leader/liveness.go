package leader

import (
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/state"
)

const (
	// TickInterval is how often Tick should be called.
	TickInterval = 25 * time.Millisecond

	longestTick   = 250 * time.Millisecond // a leader that was frozen heard nothing meanwhile
	sweepInterval = 100 * time.Millisecond
	missedBeats   = 4 // before a node is given no more work
)

// liveness knows when each node and unmanaged master was last heard. It stays
// out of the log; only its verdicts go in. Its clock starts at zero with the
// leader and runs only while the leader can hear, so everyone gets a full
// timeout after a failover or an outage of the bus.
type liveness struct {
	lastTick  time.Duration // cluster time
	listened  time.Duration
	nextSweep time.Duration
	nodes     []time.Duration // by id
	masters   map[events.AppID]time.Duration
}

func newLiveness(view *state.State, now time.Duration) liveness {
	v := liveness{lastTick: now, nodes: make([]time.Duration, view.NodeCount()+1), masters: map[events.AppID]time.Duration{}}
	for id, app := range view.Apps.All() {
		v.trackApp(id, app)
	}
	return v
}

func (v *liveness) tick(now time.Duration, onBus bool) {
	if onBus {
		v.listened += min(now-v.lastTick, longestTick)
	}
	v.lastTick = now
}

func (v *liveness) heardNode(id events.NodeID) {
	for int(id) >= len(v.nodes) {
		v.nodes = append(v.nodes, v.listened)
	}
	v.nodes[id] = v.listened
}

func (v *liveness) heardMaster(id events.AppID) {
	if _, tracked := v.masters[id]; tracked {
		v.masters[id] = v.listened
	}
}

func (v *liveness) trackApp(id events.AppID, app *state.App) {
	if app == nil || app.Job.Kind != events.Unmanaged || app.State.Final() {
		delete(v.masters, id)
	} else if _, tracked := v.masters[id]; !tracked {
		v.masters[id] = v.listened
	}
}

func (v *liveness) sweepDue() bool { return v.listened >= v.nextSweep }

// verdicts returns the events that would make the view agree with what has been heard.
func (v *liveness) verdicts(view *state.State) (verdicts []events.Body) {
	v.nextSweep = v.listened + sweepInterval
	timeouts, quiet := view.Config.Timeouts, missedBeats*report.HeartbeatInterval(view)
	patient := v.lastTick < view.Patient
	for id, node := range view.Nodes(0) {
		if int(id) >= len(v.nodes) {
			v.heardNode(id)
		}
		heard, silence := v.nodes[id] > 0, v.listened-v.nodes[id]
		switch held := node.Holds&state.HoldSilent != 0; {
		case node.State == events.NodeIsLost:
		case silence >= timeouts.Node && (heard || !patient):
			verdicts = append(verdicts, &events.NodeLost{Node: id})
		case !held && silence >= quiet, held && heard && silence < quiet:
			verdicts = append(verdicts, &events.NodeSilent{Node: id, Silent: !held})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(v.masters)) {
		if v.listened-v.masters[id] >= timeouts.Master && (v.masters[id] > 0 || !patient) {
			verdicts = append(verdicts, &events.MasterLost{App: id})
		}
	}
	return verdicts
}
