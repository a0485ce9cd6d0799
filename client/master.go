package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/inbox"
)

// Update is several of a master's changes, applied together or not at all.
type Update struct {
	Asks    []Ask
	Start   []Start
	Release []ContainerID

	// Avoid adds nodes and racks to those that all of the application's asks
	// avoid. Allow then takes some off.
	Avoid, Allow []string
}

// News is what has happened to a master's containers: its Grants, Warnings of
// preemption and Completions. Read Grants first, since a container may be granted
// and end within one News.
type News = inbox.News

// Grant is a container that a master may start or release.
type Grant = inbox.Grant

// Master speaks for one application: it asks for containers, and decides what
// runs in them. Asks, grants and completions all survive a failover.
//
// It is safe for concurrent use.
type Master struct {
	client *Client
	app    AppID
	close  context.CancelFunc
	inbox  inbox.Inbox
	nextMu sync.Mutex // one poll at a time
}

// StartMaster returns the Master for this process. In a container that the
// cluster started as a master, it speaks for that application. Anywhere else
// it creates an application from job, which has no stages, and which fails if
// this process stays silent for the cluster's master timeout.
func (c *Client) StartMaster(ctx context.Context, job Job) (*Master, error) {
	app, _ := c.conn.Self().Master()
	managed := app != 0
	if !managed {
		var err error
		job.Kind = events.Unmanaged
		if app, err = c.Submit(ctx, job); err != nil {
			return nil, err
		}
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	m := &Master{client: c, app: app, close: cancel}
	if !managed {
		go m.keepAlive(life)
	}
	return m, nil
}

// keepAlive lets a master be busy for any length of time between calls.
func (m *Master) keepAlive(ctx context.Context) {
	for {
		var pong events.Notices
		if m.client.await(ctx, &events.Poll{App: m.app, Ping: true}, 0, &pong) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(pong.Timeout/4, 10*time.Second)):
		}
	}
}

// App returns the application's id.
func (m *Master) App() AppID { return m.app }

// Update applies several changes in one commit. A refused call changes nothing.
func (m *Master) Update(ctx context.Context, update Update) error {
	var notices events.Notices
	err := m.client.call(ctx, &events.Update{
		App: m.app, Ack: m.inbox.Acknowledge(), Asks: update.Asks, Start: update.Start, Release: update.Release,
		Avoid: update.Avoid, Allow: update.Allow,
	}, &notices)
	if err == nil {
		m.inbox.Add(&notices)
		m.client.tell(notices.Notes)
	}
	return err
}

// Ask sets how many more containers are wanted under an id of the master's
// choice. Each grant counts it down; a Count of zero withdraws the rest.
func (m *Master) Ask(ctx context.Context, id int64, request Request) error {
	return m.Update(ctx, Update{Asks: []Ask{{ID: id, Request: request}}})
}

// Start runs a command in granted containers. A grant that is not started
// within the cluster's grant timeout expires.
func (m *Master) Start(ctx context.Context, command Command, containers ...ContainerID) error {
	return m.inBatches(ctx, containers, func(batch []ContainerID) Update {
		return Update{Start: []Start{{Containers: batch, Command: command}}}
	})
}

// Release gives containers back, stopping whatever runs in them. Each still
// ends in a Completion.
func (m *Master) Release(ctx context.Context, containers ...ContainerID) error {
	return m.inBatches(ctx, containers, func(batch []ContainerID) Update { return Update{Release: batch} })
}

func (m *Master) inBatches(ctx context.Context, containers []ContainerID, update func([]ContainerID) Update) error {
	for batch := range slices.Chunk(containers, 10_000) {
		if err := m.Update(ctx, update(batch)); err != nil {
			return err
		}
	}
	return nil
}

// Next waits for news, and returns each grant and completion exactly once. It
// fails with events.Stale if the application or this attempt of it is over.
func (m *Master) Next(ctx context.Context) (News, error) {
	m.nextMu.Lock()
	defer m.nextMu.Unlock()
	for {
		news, last, overdue := m.inbox.Take()
		if len(news.Grants)+len(news.Warnings)+len(news.Completions) > 0 {
			return news, nil
		}
		if overdue {
			if err := m.Update(ctx, Update{}); err != nil && !errors.Is(err, events.Unavailable) {
				return News{}, err
			}
			continue
		}
		var notices events.Notices
		poll := &events.Poll{App: m.app, After: last, Hold: events.MaxHold}
		if err := m.client.await(ctx, poll, poll.Hold, &notices); err != nil {
			return News{}, err
		}
		m.inbox.Add(&notices)
	}
}

// Finish ends the application, as failed if failure is not nil, and stops its
// other containers.
func (m *Master) Finish(ctx context.Context, failure error) error {
	defer m.close()
	finish := &events.Finish{App: m.app}
	if failure != nil {
		finish.Failed, finish.Message = true, events.OneLine(failure.Error())
	}
	return m.client.call(ctx, finish, nil)
}
