//go:build linux

package supervisor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
)

// cgroupLedger is a file that says where a supervisor's cgroups are, because
// whoever cleans up after a crash may run in another cgroup.
type cgroupLedger struct {
	path string
	name string // of each of them, unique to the supervisor's directory
}

func newCgroupLedger(dir string, marks *marker) cgroupLedger {
	return cgroupLedger{filepath.Join(dir, cgroupsName), fmt.Sprintf("weft-%x", marks.family/(serialMask+1))}
}

func (l cgroupLedger) write(dirs []string) error {
	return os.WriteFile(l.path, []byte(strings.Join(dirs, "\n")), privateFile)
}

// read skips what has another name, so a damaged or copied file does no harm.
func (l cgroupLedger) read() (dirs []string) {
	text, err := os.ReadFile(l.path)
	warn("cannot read the list of cgroups", ignore(fs.ErrNotExist, err))
	for dir := range strings.SplitSeq(string(text), "\n") {
		if filepath.Base(dir) == l.name {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// members returns the processes in the cgroups.
func (l cgroupLedger) members() (all []int) {
	for _, dir := range l.read() {
		pids, err := cgroups.GetAllPids(dir)
		warn("cannot list a cgroup's processes", ignore(fs.ErrNotExist, err))
		all = append(all, pids...)
	}
	return all
}

// clear removes the cgroups, and then the file.
func (l cgroupLedger) clear() error {
	if err := removeCgroups(l.read()); err != nil {
		return err
	}
	return ignore(fs.ErrNotExist, os.Remove(l.path))
}
