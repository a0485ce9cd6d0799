package sim_test

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/controller/leader"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/state"
)

// The log stands in for Raft, and keeps only its contract: what is committed stays,
// in one order; a failed commit may yet land; a deposed leader may not know it.
type committed struct {
	data []byte
	view *state.State // as the first replica to apply it had it
}

type replica struct {
	*storm
	name      int
	view      *state.State // nil while it is down
	applied   int          // its place in the log
	appliedAt time.Duration
	skew      time.Duration // of its wall clock

	snapshot   []byte
	snapshotAt int
}

// reign is the life of one Leader.
type reign struct {
	*replica
	leader *leader.Leader
	link   link
	origin time.Duration
	over   bool
}

func (s *storm) found(controllers int) {
	s.log = []committed{{view: state.New()}}
	for name := range controllers {
		r := &replica{storm: s, name: name, view: state.New()}
		r.takeSnapshot()
		s.replicas = append(s.replicas, r)
	}
	s.elect()
}

func (r *replica) takeSnapshot() {
	if r.view != nil {
		var out bytes.Buffer
		must(0, r.view.WriteSnapshot(&out))
		r.snapshot, r.snapshotAt = out.Bytes(), r.applied
	}
}

func (r *replica) restore(from *replica) {
	view, err := state.ReadSnapshot(bytes.NewReader(from.snapshot))
	if err != nil {
		broken(2, "a snapshot cannot be read: %v", err)
	}
	r.view, r.applied, r.appliedAt = view, from.snapshotAt, r.now
	r.count("snapshot restored", r.name, view.Index)
	r.checkSame()
}

// catchUp applies what the replica lacks, and returns what became of the last entry.
func (r *replica) catchUp() (err error) {
	for r.view != nil && r.applied < len(r.log)-1 {
		r.applied++
		entry, before := must(events.DecodeEntry(r.log[r.applied].data)), r.view
		if r.view, err = fsm.ApplyEntry(before, entry); errors.Is(err, fsm.ErrVoid) {
			r.view = before
		} else if r.appliedAt = r.now; err != nil {
			broken(2, "on controller %d, %v", r.name, err)
		}
		if r.log[r.applied].view == nil {
			r.log[r.applied].view = r.view
			r.checkEntry(before, entry, r.view)
		}
	}
	return err
}

func (r *replica) crash() {
	if r.view == nil {
		return
	}
	r.count("controller killed", r.name)
	r.view = nil
	for _, g := range r.reigns {
		if g.replica == r {
			g.end()
		}
	}
	r.after(r.outage(), func() {
		r.restore(oneOf(r, r, oneOf(r, r.replicas...))) // a leader may send its own
		r.after(r.outage(), func() { _ = r.catchUp() }) // a void entry is no fault
	})
}

func (s *storm) running() []*replica {
	return slices.DeleteFunc(slices.Clone(s.replicas), func(r *replica) bool { return r.view == nil })
}

func (s *storm) hasQuorum() bool { return len(s.running()) > len(s.replicas)/2 }

// current returns the one reign whose entries can commit, or nil.
func (s *storm) current() *reign {
	if s.electing || len(s.reigns) == 0 {
		return nil
	}
	return s.reigns[len(s.reigns)-1]
}

func (s *storm) elect() {
	s.electing = true
	s.after(s.between(0, 600*time.Millisecond), func() {
		if !s.hasQuorum() {
			s.elect()
			return
		}
		r := oneOf(s, s.running()...)
		_ = r.catchUp() // a void entry is no fault
		g := &reign{replica: r, origin: r.appliedAt - r.view.Stamp.Now}
		for _, earlier := range slices.Clone(s.reigns) {
			if earlier.replica == r {
				earlier.end()
			}
		}
		g.leader = leader.New(r.view, g.stamp(), sim.NoKeys{})
		s.reigns, s.electing = append(s.reigns, g), false
		s.count("leader elected", r.name)
		for _, e := range s.online {
			s.transmit(&g.link, e.link, e.pathChanged)
		}
		g.tick()
	})
}

func (g *reign) end() {
	if g == g.current() {
		g.elect()
	}
	g.over, g.reigns = true, slices.DeleteFunc(slices.Clone(g.reigns), func(other *reign) bool { return other == g })
}

func (g *reign) stamp() events.Stamp {
	return events.Stamp{Now: g.now - g.origin, Wall: events.WallTime((20*365*24*time.Hour + g.now + g.skew).Milliseconds())}
}

func (g *reign) tick() {
	if !g.over {
		g.leader.Tick(g.stamp(), g.now >= g.link.deafUntil)
		g.step()
		g.after(leader.TickInterval, g.tick)
	}
}

func (g *reign) receive(from *endpoint, replyTo string, data []byte) {
	if !g.over {
		call := must(events.DecodeCall(from.self, data))
		g.leader.Receive(events.Incoming{Call: call, From: from.self, ReplyTo: replyTo, Size: len(data)}, g.stamp())
		g.step()
	}
}

func (g *reign) step() {
	entry := g.leader.Propose(g.stamp())
	if g.leader.Faults > 0 {
		broken(3, "the FSM refused one of the leader's decisions")
	}
	if entry != nil {
		delay := g.between(200*time.Microsecond, 5*time.Millisecond)
		if g.chance(g.weather.stall) {
			delay = g.outage()
		}
		g.after(delay, func() { g.commit(entry) })
	}
	for _, message := range g.leader.Outbox() {
		if g.IntN(10) == 0 && g.chance(g.weather.crashInStep) {
			g.crash()
			return
		}
		g.route(&g.link, message)
	}
}

func (g *reign) commit(entry []byte) {
	if g != g.current() || !g.hasQuorum() || g.chance(g.weather.doubt) {
		g.count("commit in doubt", g.name)
		if g.chance(60) {
			g.after(oneOf(g, 0, g.outage()), func() { g.land(entry) })
		}
		if g == g.current() { // one that has been deposed goes on waiting
			g.end()
		}
		return
	}
	g.log = append(g.log, committed{data: entry})
	if g.spread(g.replica) != nil {
		g.end()
		return
	}
	g.leader.Committed(g.view)
	g.step()
}

// land commits an entry whose proposer has given up on it.
func (s *storm) land(entry []byte) {
	if s.hasQuorum() {
		s.log = append(s.log, committed{data: entry})
		_ = s.spread(oneOf(s, s.running()...)) // it may be void
	}
}

// spread has one replica apply the latest entry now, and the others when they get to it.
func (s *storm) spread(first *replica) error {
	for _, r := range s.replicas {
		if r != first && s.chance(20) {
			s.after(s.between(0, 100*time.Millisecond), func() { _ = r.catchUp() }) // a void entry is no fault
		}
	}
	return first.catchUp()
}

func (s *storm) killLeader() {
	if g := s.current(); g != nil {
		g.crash()
	}
}

// deposeLeader leaves the old one taking calls, as when Raft alone is cut.
func (s *storm) deposeLeader() {
	if g := s.current(); g != nil {
		s.count("leader deposed", g.name)
		s.elect()
		s.after(s.outage(), g.end)
	}
}

func (s *storm) cutLeaderOffTheBus() {
	if g := s.current(); g != nil {
		s.cut(&g.link, "the leader")
	}
}

func (s *storm) powerCut() {
	s.count("power cut on all controllers")
	for _, r := range s.replicas {
		r.crash()
	}
}

func (s *storm) jumpClock() {
	r := oneOf(s, s.replicas...)
	r.skew = oneOf(s, 0, -time.Hour, time.Hour, 2*365*24*time.Hour)
	s.count("clock jump", r.name, r.skew)
}
