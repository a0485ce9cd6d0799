package replica

import (
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	stalledAfter = time.Second
	rewritePause = 100 * time.Millisecond
)

// disk is the log as Raft writes it. Raft panics at some failed writes and
// stands for election again after others, so a write is repeated until it
// succeeds: a full disk is then just a hung one, and both pass by themselves.
type disk struct {
	*storage
	turn    sync.Mutex
	writing atomic.Pointer[write]
}

type write struct {
	began   time.Time
	failure error // of the last try
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	return d.insist(func() error { return d.storage.StoreLogs(entries) })
}

func (d *disk) DeleteRange(first, last uint64) error {
	return d.insist(func() error { return d.storage.DeleteRange(first, last) })
}

func (d *disk) Set(key, value []byte) error {
	return d.insist(func() error { return d.storage.Set(key, value) })
}

func (d *disk) SetUint64(key []byte, value uint64) error {
	return d.insist(func() error { return d.storage.SetUint64(key, value) })
}

func (d *disk) insist(try func() error) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	began := time.Now()
	alarm := time.AfterFunc(stalledAfter, func() { slog.Error("waiting for the disk", "error", d.fault()) })
	d.writing.Store(&write{began: began})
	for err := try(); err != nil; err = try() {
		d.writing.Store(&write{began, err})
		time.Sleep(rewritePause)
	}
	if !alarm.Stop() {
		slog.Info("the disk works again", "after", time.Since(began))
	}
	d.writing.Store(nil)
	return nil
}

// fault says why the log cannot be written, or is nil.
func (d *disk) fault() error {
	switch w := d.writing.Load(); {
	case w == nil:
	case w.failure != nil:
		return fmt.Errorf("the disk of %s refuses writes: %w", d.dir, w.failure)
	case time.Since(w.began) >= stalledAfter:
		return fmt.Errorf("the disk of %s has not finished a write in %v", d.dir, time.Since(w.began).Round(time.Second))
	}
	return nil
}

func (d *disk) awaitRepair() {
	for d.fault() != nil {
		time.Sleep(rewritePause)
	}
}

// hushed takes a replica off the network while its disk has a fault. Raft sends
// heartbeats beside the loop that writes, and they would keep a leader in office.
type hushed struct {
	raft.StreamLayer
	disk *disk
}

// Accept waits too, or each call that timed out would leave a connection behind.
func (h hushed) Accept() (net.Conn, error) {
	h.disk.awaitRepair()
	return h.StreamLayer.Accept()
}

func (h hushed) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	conn, err := h.StreamLayer.Dial(address, timeout)
	if err != nil {
		return nil, err
	}
	return hushedConn{conn, h.disk}, nil
}

type hushedConn struct {
	net.Conn
	disk *disk
}

func (c hushedConn) Write(p []byte) (int, error) {
	c.disk.awaitRepair()
	return c.Conn.Write(p)
}
