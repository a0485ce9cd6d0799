// Package nodemanager is the part of a node agent that stands in for YARN's
// NodeManager. It serves ContainerManagementProtocol and MapReduce's shuffle.
//
// A master's launch context stays here, in memory, and the leader is told only
// that the container is to start. The container then comes in an ordinary
// assignment, and Prepare joins the two into a Spec for package launcher.
//
// # Files
//
//	port                                 the first of the two that it had last
//	usercache/USER/filecache/            the user's cache of local resources
//	usercache/USER/appcache/APP/         an application's directory
//	usercache/USER/appcache/APP.shuffle  its shuffle key
//
// The two directories are the user's, and the rest is the agent's.
package nodemanager

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/shuffle"
)

const (
	// callTimeout outlasts an election, but not a client's patience.
	callTimeout   = 45 * time.Second
	sweepInterval = 3 * time.Second
)

// Config describes a Manager.
type Config struct {
	Dir        string // its own, as an absolute path
	Containers string // the supervisor's directory
	Host       string // at which masters reach it
	Port       int    // or zero to choose one
	CacheSize  int64  // for each user
	Launcher   []string
	Leader     Leader
}

// Leader is a node's connection to its cluster.
type Leader interface {
	Call(ctx context.Context, body events.Body, hold time.Duration, result any) error
}

// Manager hosts the Hadoop containers of one node.
type Manager struct {
	config            Config
	protocol, shuffle net.Listener
	password          atomic.Pointer[events.Password]
	contexts          contexts
	apps              *apps
}

// Open takes the ports, and the applications that an earlier Manager left.
func Open(config Config) (m *Manager, err error) {
	m = &Manager{config: config}
	if m.apps, err = openApps(config.Dir); err != nil {
		return nil, err
	}
	if m.protocol, m.shuffle, err = listen(config.Host, config.Port, filepath.Join(config.Dir, "port")); err != nil {
		return nil, err
	}
	return m, nil
}

// Port returns the port of the container protocol.
func (m *Manager) Port() int { return portOf(m.protocol) }

// Close gives up the ports.
func (m *Manager) Close() {
	_, _ = m.protocol.Close(), m.shuffle.Close() // Run may have closed them
}

// Run serves until ctx ends or a port fails.
func (m *Manager) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	web := &http.Server{Handler: shuffle.Handler(portOf(m.shuffle), m.apps.job), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	context.AfterFunc(running, func() { _ = web.Close() }) // reducers fetch again
	group.Go(func() error { return web.Serve(m.shuffle) })
	group.Go(func() error { return m.server().Serve(running, m.protocol) })
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case now := <-ticks:
			if err := m.sweep(running, now); err != nil && running.Err() == nil {
				slog.Warn("clearing up after Hadoop applications", "error", err)
			}
		case <-running.Done():
			return group.Wait()
		}
	}
}

// sweep drops the contexts that no container came for, and the applications that have ended.
func (m *Manager) sweep(ctx context.Context, now time.Time) error {
	m.contexts.expire(now)
	present := m.apps.list()
	if len(present) == 0 {
		return nil
	}
	var hosted events.Hosted
	err := m.call(ctx, &events.ListHosted{Apps: present}, &hosted)
	for _, id := range hosted.Ended {
		err = cmp.Or(m.apps.remove(id), err)
	}
	return err
}

func (m *Manager) call(ctx context.Context, body events.Body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return m.config.Leader.Call(ctx, body, 0, result)
}
