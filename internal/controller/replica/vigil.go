package replica

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

const (
	vigilTick = 20 * time.Millisecond
	// turnLength is time for a follower to win before the next one stands.
	turnLength = 3 * vigilTick
)

// vigil decides when a follower gives up on its leader. Raft's own timer looks
// only every one or two timeouts, so it takes up to three to notice, and if the
// last to notice cannot win, two more pass. Followers go in turn, lest they split the vote.
type vigil struct {
	heard   time.Time
	silence time.Duration // counted in ticks, so that a process which was frozen blames nobody
}

func (v *vigil) tick(lastContact time.Time, turn func() int) (giveUp bool) {
	if v.silence += vigilTick; !lastContact.Equal(v.heard) {
		v.heard, v.silence = lastContact, 0
	}
	return v.silence >= electionTimeout && v.silence >= electionTimeout+time.Duration(turn())*turnLength
}

func (r *Replica) keepVigil() {
	var v vigil
	for ticks := time.Tick(vigilTick); ; {
		select {
		case <-r.closed:
			return
		case <-ticks:
		}
		if r.raft.State() == raft.Follower && r.KnowsLeader() && v.tick(r.raft.LastContact(), r.turn) {
			if err := r.checkLeaderNow(); err != nil {
				slog.Warn("the election must wait for Raft's timer", "error", err)
			}
		}
	}
}

// turn is this replica's place among the voters that follow.
func (r *Replica) turn() int {
	_, leader := r.raft.LeaderWithID()
	followers := slices.DeleteFunc(r.Voters(), func(m Member) bool { return m.server().ID == leader })
	return max(slices.IndexFunc(followers, func(m Member) bool { return m.Identity == r.config.Self.Identity }), 0)
}

// checkLeaderNow fires Raft's timer, which is what any shortening of the timeout does.
func (r *Replica) checkLeaderNow() error {
	usual := r.raft.ReloadableConfig()
	longer := usual
	longer.HeartbeatTimeout++
	longer.ElectionTimeout++
	return errors.Join(r.raft.ReloadConfig(longer), r.raft.ReloadConfig(usual))
}
