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
	maxHeldByOne    = maxHeldBytes / 8 // so that one master cannot hold up the rest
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
	byOne map[yarn.Attempt]int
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
	case c.byOne[key.attempt]+len(data) > maxHeldByOne:
		return yarn.Exception.Errorf("this node holds its limit of %d MiB of launch contexts for %s; try again", maxHeldByOne>>20, key.attempt.Name())
	case c.held == nil:
		c.held, c.byOne = map[contextKey]heldContext{}, map[yarn.Attempt]int{}
	}
	c.held[key], c.bytes = heldContext{data, time.Now()}, c.bytes+len(data)
	c.byOne[key.attempt] += len(data)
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
	held, found := c.held[key]
	if !found {
		return
	}
	c.bytes -= len(held.data)
	if c.byOne[key.attempt] -= len(held.data); c.byOne[key.attempt] == 0 {
		delete(c.byOne, key.attempt)
	}
	delete(c.held, key)
}
