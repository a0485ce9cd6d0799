package controller

import (
	"context"
	"sync"
	"time"
)

const presenceInterval = 250 * time.Millisecond

// presence knows which controllers the bus reaches. Raft has its own
// connections, so a controller can lead while no heartbeat can reach it.
type presence struct{ lastHeard sync.Map }

func (p *presence) heard(controller string) { p.lastHeard.Store(controller, time.Now()) }

func (p *presence) hearsMajority(members []string) bool {
	present := 0
	for _, name := range members {
		if at, ok := p.lastHeard.Load(name); ok && time.Since(at.(time.Time)) < 3*presenceInterval {
			present++
		}
	}
	return present > len(members)/2
}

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
