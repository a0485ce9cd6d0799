//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const (
	// sweepInterval is the longest wait between looks at a tree that is ending.
	// Nearly always SIGCHLD comes sooner.
	sweepInterval = 250 * time.Millisecond
	// oomInterval is how long a tree can outlive a process that was killed for
	// its memory limit. On cgroup v2 the kernel ends the tree itself.
	oomInterval = 250 * time.Millisecond
)

// forest tracks the process trees of all running containers.
//
// Only its goroutine reaps. So a child's pid cannot be reused behind its back,
// and the kernel's list of children cannot shrink while it is being read.
type forest struct {
	marks    *marker
	limiter  *limiter
	byID     map[uint64]*container
	byMark   map[mark]*container
	ending   map[uint64]*container
	children map[int]*container // nil for a stray: an orphan of unknown origin

	oomCheck <-chan time.Time // nil while no container has a memory limit
}

func newForest(marks *marker, limiter *limiter) *forest {
	return &forest{
		marks:    marks,
		limiter:  limiter,
		byID:     map[uint64]*container{},
		byMark:   map[mark]*container{},
		ending:   map[uint64]*container{},
		children: map[int]*container{},
	}
}

// plant tracks the process that fork starts as the main process of a container.
func (f *forest) plant(id uint64, limits Limits, fork func(*cgroup) (pid int, err error)) error {
	g, err := f.limiter.create(id, limits)
	if err != nil {
		return err
	}
	k := f.marks.next()
	for f.byMark[k] != nil {
		k = f.marks.next()
	}
	var pid int
	if err = f.marks.wear(k); err == nil {
		pid, err = fork(g)
		warn("cannot restore the limit on file locks", f.marks.takeOff())
	}
	if err != nil {
		f.limiter.release(g)
		return err
	}
	c := &container{id: id, mark: k, main: pid, cgroup: g, roots: map[int]bool{pid: true}, seen: map[process]bool{}}
	f.byID[id], f.byMark[k], f.children[pid] = c, c, c
	f.watchMemory(c)
	return nil
}

func (f *forest) watchMemory(c *container) {
	if f.oomCheck == nil && c.cgroup.limitsMemory() {
		f.oomCheck = time.After(oomInterval)
	}
}

// stopOutOfMemory begins to end the trees that have lost a process to their limit.
func (f *forest) stopOutOfMemory() {
	f.oomCheck = nil
	for _, c := range f.byID {
		if _, killed := c.cgroup.outOfMemory(); killed {
			f.killBy(c, time.Now())
		}
		f.watchMemory(c)
	}
}

// stop begins to end those of ids that are running. A sweep finishes the job.
func (f *forest) stop(ids []uint64, grace time.Duration) {
	warn("cannot list orphans", f.adoptOrphans())
	for _, id := range ids {
		if c := f.byID[id]; c != nil {
			if f.ending[id] == nil && grace > 0 {
				c.signal(syscall.SIGTERM)
			}
			f.killBy(c, time.Now().Add(grace))
		}
	}
}

// interrupt stops every container, and discards the results still to come.
func (f *forest) interrupt(reason string, grace time.Duration) {
	f.reap()
	var ids []uint64
	for id, c := range f.byID {
		c.settle(interrupted(id, reason))
		ids = append(ids, id)
	}
	f.stop(ids, grace)
}

func (f *forest) killBy(c *container, deadline time.Time) {
	if f.ending[c.id] == nil || deadline.Before(c.killAt) {
		f.ending[c.id], c.killAt = c, deadline
	}
}

// sweep kills what is due and returns the results of the trees that are gone.
func (f *forest) sweep() (ended []Status) {
	f.reap()
	if len(f.ending) == 0 && !f.onlyStrays() {
		return nil
	}
	if err := f.adoptOrphans(); err != nil {
		warn("cannot list orphans", err)
		return nil
	}
	now := time.Now()
	for id, c := range f.ending {
		if len(c.roots) == 0 {
			ended = append(ended, c.ending())
			f.limiter.release(c.cgroup)
			delete(f.ending, id)
			delete(f.byID, id)
			delete(f.byMark, c.mark)
		} else if !now.Before(c.killAt) {
			c.signal(syscall.SIGKILL)
		}
	}
	if f.onlyStrays() { // whichever container they came from has ended
		for pid := range f.children {
			warn("cannot kill a stray process", syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	return ended
}

func (f *forest) onlyStrays() bool { return len(f.byID) == 0 }

func (f *forest) empty() bool { return len(f.byID) == 0 && len(f.children) == 0 }

// nextSweep fires when a sweep is due even if no child exits, and is nil if none is.
func (f *forest) nextSweep() <-chan time.Time {
	if len(f.ending) == 0 {
		return nil
	}
	wait := sweepInterval
	for _, c := range f.ending {
		if left := time.Until(c.killAt); left > 0 {
			wait = min(wait, left)
		}
	}
	return time.After(wait)
}

func (f *forest) reap() {
	for {
		var wait syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &wait, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			if !errors.Is(err, syscall.ECHILD) {
				warn("cannot wait for children", err)
			}
			return
		}
		c := f.children[pid]
		delete(f.children, pid)
		if c == nil {
			continue
		}
		delete(c.roots, pid)
		if pid == c.main {
			c.settle(exitStatus(c.id, wait))
			// A grace that has begun is kept: a wrapper script often dies at
			// once while the program under it is still cleaning up.
			if f.ending[c.id] == nil {
				f.killBy(c, time.Now())
			}
		}
	}
}

// adoptOrphans files new children of the supervisor under their containers.
func (f *forest) adoptOrphans() error {
	children, err := childrenOf(os.Getpid())
	for _, pid := range children {
		if _, known := f.children[pid]; known {
			continue
		}
		c := f.originOf(pid)
		if f.children[pid] = c; c != nil {
			c.roots[pid] = true
		}
	}
	return err
}

func (f *forest) originOf(orphan int) *container {
	if c := f.byMark[markOf(orphan)]; c != nil {
		return c
	}
	p, stat, _ := inspect(orphan)
	membership, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", orphan))
	for _, c := range f.byID {
		if c.main == stat.Session || c.seen[p] || c.cgroup.listedIn(string(membership)) {
			return c
		}
	}
	return nil
}
