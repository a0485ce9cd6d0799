//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A mark says which container a process belongs to. It is the soft value of
// RLIMIT_LOCKS, a limit that Linux does not enforce, but that is inherited
// through fork, setsid and exec and stays readable even on a zombie.
//
// The low bits count containers. The high bits are a hash of the supervisor's
// directory, so survivors can be found without trusting any file in it.
type mark uint64

const (
	serialMask mark = 1<<24 - 1 // above the most processes that Linux can run
	markFloor  mark = 1 << 62   // far above any limit that a person would set
)

type marker struct {
	family   mark
	serial   mark
	original unix.Rlimit
}

func newMarker(dir string) (*marker, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	// The inode tells apart equal paths in different mount namespaces.
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return nil, fmt.Errorf("stat %s: %w", path, err)
	}
	hash := mark(xxhash.Sum64String(fmt.Sprintf("%d %d %s", stat.Dev, stat.Ino, path)))
	m := &marker{family: (markFloor | hash%markFloor) &^ serialMask}
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &m.original); err != nil {
		return nil, fmt.Errorf("read the limit on file locks: %w", err)
	}
	if !m.usable() {
		slog.Warn("detached processes may outlive their containers; set the hard limit on file locks to unlimited",
			"limit", m.original.Max)
	}
	return m, nil
}

func (m *marker) usable() bool { return m.original.Max == unix.RLIM_INFINITY }

func (m *marker) next() mark {
	m.serial = (m.serial + 1) & serialMask
	return m.family | m.serial
}

// wear marks this process, and so the children it forks, until takeOff.
func (m *marker) wear(k mark) error {
	if !m.usable() {
		return nil
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(k), Max: m.original.Max})
}

func (m *marker) takeOff() error { return unix.Setrlimit(unix.RLIMIT_LOCKS, &m.original) }

// findMarked returns the processes on the machine that carry one of our marks.
func (m *marker) findMarked() ([]int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var marked []int
	for _, p := range all {
		if markOf(p.PID)&^serialMask == m.family {
			marked = append(marked, p.PID)
		}
	}
	return marked, nil
}

// markOf returns zero if the process is gone, or is another user's and we are
// not root.
func markOf(pid int) mark {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	if errors.Is(err, unix.EPERM) && os.Geteuid() == 0 { // root in a container often lacks CAP_SYS_RESOURCE
		if proc, err := procfs.NewProc(pid); err == nil {
			limits, _ := proc.Limits()
			return mark(limits.FileLocks)
		}
	}
	return mark(limit.Cur)
}
