//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
)

// process names one process for good, which a reusable pid alone does not.
type process struct {
	pid     int
	started uint64
}

// inspect reports false, and a zero process, if nothing has that pid.
func inspect(pid int) (process, procfs.ProcStat, bool) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return process{}, procfs.ProcStat{}, false
	}
	stat, err := proc.Stat()
	if err != nil {
		return process{}, procfs.ProcStat{}, false
	}
	return process{pid, stat.Starttime}, stat, true
}

// alive is false for a zombie, unless other threads of it are still running.
func (p process) alive() bool {
	current, stat, ok := inspect(p.pid)
	return ok && current == p && (stat.State != "Z" || stat.NumThreads > 1)
}

// signal does nothing if the process is gone. It takes a handle before it checks
// the identity, so the signal cannot reach a later owner of the pid.
func (p process) signal(sig syscall.Signal) error {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return err
	}
	if p.alive() {
		if err = handle.Signal(sig); errors.Is(err, os.ErrProcessDone) {
			err = nil
		}
	}
	return errors.Join(err, handle.Release())
}

// withDescendants returns the roots and all below them, parents first. It can
// miss a process that is being born, so callers that kill must repeat it.
func withDescendants(roots []int) []process {
	var found []process
	seen := map[int]bool{}
	for _, pid := range roots {
		if p, _, ok := inspect(pid); ok {
			found, seen[pid] = append(found, p), true
		}
	}
	for i := 0; i < len(found); i++ {
		parent := found[i].pid
		children, err := childrenOf(parent)
		if !gone(err) {
			warn("cannot list a process's children", err)
		}
		for _, pid := range children {
			if p, stat, ok := inspect(pid); ok && !seen[pid] && (stat.PPID == parent || stat.PPID == os.Getpid()) {
				found, seen[pid] = append(found, p), true
			}
		}
	}
	return found
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// childrenOf includes zombies.
func childrenOf(pid int) ([]int, error) {
	if !kernelListsChildren() {
		return scanForChildren(pid)
	}
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return nil, err
	}
	var children []int
	for _, thread := range threads {
		list, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		if err != nil && !gone(err) {
			return nil, err
		}
		for field := range strings.FieldsSeq(string(list)) {
			child, err := strconv.Atoi(field)
			if err != nil {
				return nil, err
			}
			children = append(children, child)
		}
	}
	return children, nil
}

// scanForChildren is the slow way, for kernels without CONFIG_PROC_CHILDREN.
func scanForChildren(pid int) ([]int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var children []int
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.PPID == pid {
			children = append(children, proc.PID)
		}
	}
	return children, nil
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) }
