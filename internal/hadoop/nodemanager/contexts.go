package nodemanager

import (
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/yarn"
)

const (
	maxContextBytes = 2 << 20
	maxHeldBytes    = 256 << 20
	contextLife     = 10 * time.Minute
)

// contextKey has the caller in it, so that no master can give a command to another's container.
type contextKey struct {
	attempt   yarn.Attempt
	container events.ContainerID
}

type heldContext struct {
	data  []byte
	since time.Time
}

// contexts holds marshalled launch contexts until their containers come.
type contexts struct {
	mu    sync.Mutex
	held  map[contextKey]heldContext
	bytes int
}

// hold keeps the first context that it is given for a container.
func (c *contexts) hold(key contextKey, data []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, repeat := c.held[key]; {
	case repeat:
		return nil
	case len(data) > maxContextBytes:
		return yarn.Exception.Errorf("the launch context has %d bytes, above the limit of %d MiB", len(data), maxContextBytes>>20)
	case c.bytes+len(data) > maxHeldBytes:
		return yarn.Exception.Errorf("this node holds its limit of %d MiB of launch contexts; try again", maxHeldBytes>>20)
	case c.held == nil:
		c.held = map[contextKey]heldContext{}
	}
	c.held[key], c.bytes = heldContext{data, time.Now()}, c.bytes+len(data)
	return nil
}

func (c *contexts) take(key contextKey) (data []byte, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, found := c.held[key]
	c.drop(key)
	return held.data, found
}

func (c *contexts) expire(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, held := range c.held {
		if now.Sub(held.since) > contextLife {
			c.drop(key)
		}
	}
}

func (c *contexts) drop(key contextKey) {
	c.bytes -= len(c.held[key].data)
	delete(c.held, key)
}
