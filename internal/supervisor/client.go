package supervisor

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// Client is a connection to a supervisor. It is safe for concurrent use, and
// requests take effect in the order they were made.
type Client struct {
	conn    net.Conn
	updates chan []Status
	closed  chan struct{}
	closing sync.Once
}

// newClient reads the snapshot from conn and then relays the changes to it.
func newClient(conn net.Conn) (*Client, []Status, error) {
	known, err := readSnapshot(conn)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	c := &Client{conn: conn, updates: make(chan []Status), closed: make(chan struct{})}
	go c.relay()
	return c, known, nil
}

func readSnapshot(conn net.Conn) ([]Status, error) {
	if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	var known []Status
	for {
		var r report
		if err := readFrame(conn, &r); err != nil {
			return nil, err
		}
		known = append(known, r.Statuses...)
		if !r.More {
			return known, conn.SetReadDeadline(time.Time{})
		}
	}
}

func (c *Client) relay() {
	defer close(c.updates)
	for {
		var r report
		if readFrame(c.conn, &r) != nil {
			return
		}
		select {
		case c.updates <- r.Statuses:
		case <-c.closed:
			return
		}
	}
}

// Start asks for containers to be launched; Updates tells what became of them.
// An id that the supervisor already knows is ignored.
func (c *Client) Start(launches []Launch) error {
	var requests []request
	room := 0
	for _, l := range launches {
		size := l.wireSize()
		if size > maxLaunchBytes {
			return fmt.Errorf("container %d has %d bytes of arguments, environment and files, above the limit of %d",
				l.ID, size, maxLaunchBytes)
		}
		if len(requests) == 0 || size > room || len(requests[len(requests)-1].Start) == maxBatch {
			requests, room = append(requests, request{}), maxLaunchBytes
		}
		last := &requests[len(requests)-1]
		last.Start, room = append(last.Start, l), room-size
	}
	for _, r := range requests {
		if err := c.send(r); err != nil {
			return err
		}
	}
	return nil
}

// Stop sends SIGTERM to every process of the containers, and SIGKILL after
// grace; with no grace it sends only SIGKILL. A repeat can shorten the grace
// and does nothing else. An unknown id is recorded as Interrupted, so that it
// cannot start later.
func (c *Client) Stop(ids []uint64, grace time.Duration) error {
	for batch := range slices.Chunk(ids, maxBatch) {
		if err := c.send(request{Stop: batch, Grace: grace}); err != nil {
			return err
		}
	}
	return nil
}

// Forget drops the records, working directories and Files of ended containers,
// and ignores other ids. Output files stay.
func (c *Client) Forget(ids []uint64) error {
	for batch := range slices.Chunk(ids, maxBatch) {
		if err := c.send(request{Forget: batch}); err != nil {
			return err
		}
	}
	return nil
}

// Updates delivers changes in order, in batches. It is closed when the
// supervisor goes away or the client is closed. Nothing waits for its reader.
func (c *Client) Updates() <-chan []Status { return c.updates }

// Close disconnects. The supervisor and its containers keep running.
func (c *Client) Close() (err error) {
	c.closing.Do(func() {
		close(c.closed)
		err = c.conn.Close()
	})
	return err
}

// send needs no lock: a frame is one Write, and a connection serializes those.
func (c *Client) send(r request) error {
	err := c.conn.SetWriteDeadline(time.Now().Add(patience))
	if err == nil {
		err = writeFrame(c.conn, r)
	}
	if err != nil {
		// Half a frame may have gone out, and nothing can follow that.
		return errors.Join(fmt.Errorf("lost the supervisor: %w", err), c.Close())
	}
	return nil
}
