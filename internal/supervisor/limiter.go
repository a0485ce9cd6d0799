//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
)

// maxUnremoved bounds the cgroups that wait to be removed.
const maxUnremoved = 256

// limiter owns a supervisor's cgroups. Removing one is slow, so a goroutine
// does that.
type limiter struct {
	version cgroupVersion
	ledger  cgroupLedger
	parents map[string]string // by controller; nil until a container has limits
	serial  uint64            // an id can return before its old cgroup is gone

	released chan *cgroup
	remover  sync.WaitGroup
}

func newLimiter(ledger cgroupLedger) *limiter {
	m := &limiter{version: hostCgroupVersion(), ledger: ledger, released: make(chan *cgroup, maxUnremoved)}
	m.remover.Go(func() {
		for g := range m.released {
			warn("cannot remove a cgroup", removeCgroups(distinct(g.dirs)))
		}
	})
	return m
}

// create returns nil if there is no limit that can be enforced.
func (m *limiter) create(id uint64, limits Limits) (*cgroup, error) {
	if limits == (Limits{}) {
		return nil, nil
	}
	if m.parents == nil {
		var refusals error
		m.parents, refusals = makeParents(m.version, m.ledger.name)
		warn("containers run without some limits", refusals)
		warn("cannot record the cgroups", m.ledger.write(distinct(m.parents)))
	}
	m.serial++
	leaf := fmt.Sprintf("%d-%d", id, m.serial)
	g := &cgroup{version: m.version, name: m.ledger.name + "/" + leaf, dirs: map[string]string{}, limits: limits}
	for controller, parent := range m.parents {
		if limits.of(controller) > 0 {
			g.dirs[controller] = filepath.Join(parent, leaf)
		}
	}
	if len(g.dirs) == 0 {
		return nil, nil
	}
	if err := g.create(); err != nil {
		m.release(g)
		return nil, err
	}
	return g, nil
}

func (m *limiter) release(g *cgroup) {
	if g != nil {
		m.released <- g
	}
}

func (m *limiter) Close() error {
	close(m.released)
	m.remover.Wait()
	return errors.Join(removeCgroups(distinct(m.parents)), m.ledger.clear())
}
