package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport/bus"
)

const presenceInterval = 250 * time.Millisecond

// presence knows which controllers the bus reaches. Raft has its own
// connections, so a controller can lead while no heartbeat can reach it.
type presence struct {
	mu   sync.Mutex
	last map[events.Identity]sighting
}

type sighting struct {
	at      time.Time
	applied uint64
}

func (p *presence) heard(news bus.Presence) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last[news.Who] = sighting{time.Now(), news.Applied}
}

func (p *presence) of(id events.Identity) sighting {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last[id]
}

func (p *presence) hears(id events.Identity) bool {
	return time.Since(p.of(id).at) < 3*presenceInterval
}

func (p *presence) applied(id events.Identity) uint64 { return p.of(id).applied }

// heardVoters returns the names of the voters that have been heard lately.
func (c *controller) heardVoters() (names []string) {
	for _, voter := range c.replica.Voters() {
		if c.presence.hears(voter.Identity) {
			names = append(names, voter.Name)
		}
	}
	return names
}

func (c *controller) hearsMajority() bool { return len(c.heardVoters()) > len(c.replica.Voters())/2 }

// checkReady says why this controller may be behind the cluster, if it may.
func (c *controller) checkReady() error {
	switch fault := c.replica.DiskFault(); {
	case fault != nil:
		return events.Refuse(events.Unavailable, "%v", fault)
	case !c.replica.KnowsLeader():
		return events.Refuse(events.Unavailable, "this controller knows of no leader")
	case !c.hearsMajority():
		return events.Refuse(events.Unavailable, "this controller does not hear a majority on the bus")
	}
	return nil
}

var (
	errRemoved    = errors.New("this controller is no longer part of its cluster; empty its directory before it joins again")
	errSuperseded = errors.New("a restored or recovered controller of this cluster is on the same NATS servers, and only one of the two may run")
)

// keepPresence shows this controller to the others, and stops it once it has no place among them.
func (c *controller) keepPresence(ctx context.Context, stop context.CancelCauseFunc) {
	if err := c.bus.OnPresence(func(news bus.Presence) {
		if news.Epoch == c.epoch {
			c.presence.heard(news)
		} else if news.Epoch > c.epoch { // only an external bus can join two epochs
			stop(errSuperseded)
		}
	}); err != nil {
		stop(err)
	}
	for ticks := time.Tick(presenceInterval); ; {
		view := c.replica.View()
		if _, listed := c.replica.Member(c.self); !listed && errors.Is(view.Trust(c.self), events.Unauthenticated) {
			stop(errRemoved)
		}
		c.bus.ShowPresence(bus.Presence{Who: c.self, Epoch: c.epoch, Applied: view.Index})
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
