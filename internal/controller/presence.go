package controller

import (
	"context"
	"slices"
	"sync"
	"time"
)

const presenceInterval = 250 * time.Millisecond

// presence knows which controllers the bus reaches. Raft has its own
// connections, so a controller can lead while no heartbeat can reach it.
type presence struct{ lastHeard sync.Map }

func (p *presence) heard(controller string) { p.lastHeard.Store(controller, time.Now()) }

// among returns the members that have been heard lately.
func (p *presence) among(members []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(name string) bool {
		at, ok := p.lastHeard.Load(name)
		return !ok || time.Since(at.(time.Time)) >= 3*presenceInterval
	})
}

func (c *controller) hearsMajority() bool { return len(c.presence.among(c.members)) > len(c.members)/2 }

func (c *controller) showPresence(ctx context.Context) {
	for ticks := time.Tick(presenceInterval); ; {
		c.bus.ShowPresence()
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
