package rpc

import (
	"container/list"
	"sync"
)

const (
	maxConnections = 16384
	maxStrangers   = 1024
)

// The door bounds the connections, and among them the strangers: those not yet authenticated.
type door struct {
	mu        sync.Mutex
	open      int
	strangers list.List // of *visit, oldest first
}

type visit struct {
	hangUp   func()
	stranger *list.Element
}

// enter returns nil if the server is full. Too many strangers cost the oldest its place, not the
// newest, so that silent connections cannot lock real clients out.
func (d *door) enter(hangUp func()) *visit {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == maxConnections {
		return nil
	}
	if d.strangers.Len() == maxStrangers {
		d.strangers.Remove(d.strangers.Front()).(*visit).hangUp()
	}
	d.open++
	v := &visit{hangUp: hangUp}
	v.stranger = d.strangers.PushBack(v)
	return v
}

func (d *door) recognize(v *visit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.strangers.Remove(v.stranger)
}

func (d *door) leave(v *visit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.strangers.Remove(v.stranger)
	d.open--
}
