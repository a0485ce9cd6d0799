//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"
)

const (
	cpuController    = "cpu"
	memoryController = "memory"
	pidsController   = "pids"

	mebibyte     = 1 << 20
	minMemory    = 16 * mebibyte
	minMilliCPU  = 100
	maxMilliCPU  = 1 << 30 // beyond any machine, and within what the kernel takes
	maxProcesses = 1 << 22 // the kernel's own ceiling
	cpuPeriod    = 100_000 // microseconds, the kernel's default
)

var controllers = []string{cpuController, memoryController, pidsController}

// cgroupVersion is what differs between cgroup v1 and v2. It does not use the
// library's managers, which on v2 write to every ancestor up to the root.
type cgroupVersion interface {
	// makeParent creates a cgroup under this process's own, whose children
	// have the controller.
	makeParent(controller, name string) (dir string, err error)
	limitCPU(dir string, milliCPU int64) error
	limitMemory(dir string, bytes int64) error
	// fork starts a process that is in dirs before its first instruction.
	fork(dirs []string, sys *syscall.SysProcAttr, fork forkFunc) (pid int, err error)
	// oomPeak says if the kernel killed a process for the limit, and the most
	// memory that was in use.
	oomPeak(dir string, limit int64) (peak int64, killed bool)
}

type forkFunc func() (pid int, err error)

func hostCgroupVersion() cgroupVersion {
	if cgroups.IsCgroup2UnifiedMode() {
		return cgroupV2{}
	}
	return cgroupV1{}
}

// cgroup enforces one container's limits. A nil one enforces nothing.
type cgroup struct {
	version cgroupVersion
	name    string            // the last two elements of its paths
	dirs    map[string]string // by controller; on v2 they are all the same
	limits  Limits
}

// of returns what a controller has to enforce, or zero.
func (l Limits) of(controller string) int64 {
	switch {
	case controller == cpuController && l.MilliCPU > 0:
		return min(l.MilliCPU, maxMilliCPU)
	case controller == memoryController && l.Memory > 0:
		return max(l.Memory, minMemory)
	case controller == pidsController && l.Processes > 0:
		return min(l.Processes, maxProcesses)
	}
	return 0
}

func cpuQuota(milliCPU int64) int64 { return max(milliCPU, minMilliCPU) * cpuPeriod / 1000 }

func (g *cgroup) create() error {
	for _, dir := range distinct(g.dirs) {
		if err := makeCgroup(dir); err != nil {
			return err
		}
	}
	for controller, dir := range g.dirs {
		if err := g.limit(controller, dir); err != nil {
			return err
		}
	}
	return nil
}

func (g *cgroup) limit(controller, dir string) error {
	switch amount := g.limits.of(controller); controller {
	case cpuController:
		return g.version.limitCPU(dir, amount)
	case memoryController:
		return g.version.limitMemory(dir, amount)
	default:
		return setNumber(dir, "pids.max", amount)
	}
}

// fork may add to sys, which the given function must use.
func (g *cgroup) fork(sys *syscall.SysProcAttr, fork forkFunc) (pid int, err error) {
	if g == nil {
		return fork()
	}
	return g.version.fork(distinct(g.dirs), sys, fork)
}

// listedIn takes the text of a process's cgroup file.
func (g *cgroup) listedIn(membership string) bool {
	return g != nil && strings.Contains(membership, "/"+g.name+"\n")
}

func (g *cgroup) limitsMemory() bool { return g != nil && g.dirs[memoryController] != "" }

// outOfMemory says whether the kernel has killed a process for the memory limit.
func (g *cgroup) outOfMemory() (detail string, killed bool) {
	if !g.limitsMemory() {
		return "", false
	}
	limit := g.limits.of(memoryController)
	peak, killed := g.version.oomPeak(g.dirs[memoryController], limit)
	return fmt.Sprintf("out of memory: it reached %s of its %s limit", formatMemory(peak), formatMemory(limit)), killed
}

func formatMemory(bytes int64) string {
	mebibytes := (uint64(bytes) + mebibyte/2) / mebibyte
	if mebibytes >= 1024 && mebibytes%1024 == 0 {
		return fmt.Sprintf("%dGi", mebibytes/1024)
	}
	return fmt.Sprintf("%dMi", mebibytes)
}

func distinct(dirs map[string]string) []string {
	return slices.Compact(slices.Sorted(maps.Values(dirs)))
}

// makeCgroup leaves it readable, so that runtimes can size themselves by it.
func makeCgroup(dir string) error { return ignore(fs.ErrExist, os.Mkdir(dir, 0o755)) }

func removeCgroups(dirs []string) (err error) {
	for _, dir := range dirs {
		err = errors.Join(err, cgroups.RemovePath(dir))
	}
	return err
}

func setNumber(dir, file string, value int64) error {
	return cgroups.WriteFile(dir, file, strconv.FormatInt(value, 10))
}
