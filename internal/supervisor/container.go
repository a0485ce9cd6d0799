//go:build linux

package supervisor

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// container is a process tree that has not been seen to be gone.
type container struct {
	id     uint64
	mark   mark
	main   int // also the id of its session
	cgroup *cgroup

	roots  map[int]bool     // its unreaped children of the supervisor: main and orphans
	seen   map[process]bool // those met while signalling, who may be orphans next
	killAt time.Time        // zero until it is told to end, or main exits
	result *Status          // what to report once the tree is gone
}

// settle decides the result, unless that is done already.
func (c *container) settle(result Status) {
	if c.result == nil {
		c.result = &result
	}
}

// ending is the result of a tree that is gone.
func (c *container) ending() Status {
	status := *c.result
	if status.Outcome == Exited && status.ExitCode != 0 {
		if detail, killed := c.cgroup.outOfMemory(); killed {
			status.Outcome, status.Detail = OutOfMemory, detail
		}
	}
	return status
}

// signal sends sig to the whole tree.
func (c *container) signal(sig syscall.Signal) {
	roots := slices.Collect(maps.Keys(c.roots))
	tree := withDescendants(roots)
	if sig == syscall.SIGKILL {
		killGroups(roots)
	}
	for _, p := range tree {
		if !c.seen[p] {
			c.seen[p] = true
			warn(fmt.Sprintf("cannot signal process %d of container %d", p.pid, c.id), p.signal(sig))
		} else if sig == syscall.SIGKILL {
			_ = p.signal(sig) // a failure was logged the first time, and the tree is swept again
		}
	}
}

// killGroups catches processes that fork faster than a tree can be walked. An
// unreaped child keeps the id of its group from being reused.
func killGroups(children []int) {
	for _, pid := range children {
		if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != syscall.Getpgrp() {
			_ = syscall.Kill(-group, syscall.SIGKILL) // its members are also killed one by one
		}
	}
}

func exitStatus(id uint64, wait syscall.WaitStatus) Status {
	if !wait.Signaled() {
		return Status{ID: id, Outcome: Exited, ExitCode: wait.ExitStatus()}
	}
	sig := wait.Signal()
	name := unix.SignalName(sig)
	if name == "" {
		name = fmt.Sprintf("signal %d", sig)
	}
	return Status{ID: id, Outcome: Exited, ExitCode: 128 + int(sig), Detail: "killed by " + name}
}
