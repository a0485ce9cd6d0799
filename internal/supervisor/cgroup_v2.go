//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
)

const (
	unifiedMount = "/sys/fs/cgroup"
	// daemonsCgroup holds the agent and the supervisor, because a cgroup cannot
	// both have processes and give controllers to its children.
	daemonsCgroup = "weft-daemons"
	// vacateRounds is above one because a process may fork while it is moved.
	vacateRounds = 5
)

// cgroupV2 has one hierarchy.
type cgroupV2 struct{}

func (cgroupV2) makeParent(controller, name string) (string, error) {
	home, err := homeCgroup(unifiedMount)
	if err != nil {
		return "", err
	}
	offered, err := cgroups.ReadFile(home, "cgroup.controllers")
	if err != nil {
		return "", err
	}
	if !slices.Contains(strings.Fields(offered), controller) {
		return "", fmt.Errorf("it is not delegated to %s", home)
	}
	// This cannot wait for a refusal: the kernel would accept cpu and pids, and
	// turn the subtree into a threaded one that takes no processes.
	if err := vacate(home); err != nil {
		return "", err
	}
	if err := enableBelow(home, controller); err != nil {
		return "", err
	}
	dir := filepath.Join(home, name)
	if err := makeCgroup(dir); err != nil {
		return "", err
	}
	return dir, enableBelow(dir, controller)
}

func enableBelow(dir, controller string) error {
	return cgroups.WriteFile(dir, "cgroup.subtree_control", "+"+controller)
}

// homeCgroup returns this process's cgroup as it was before any vacate.
func homeCgroup(mount string) (string, error) {
	paths, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	own := paths[""]
	if !filepath.IsLocal("." + own) {
		return "", fmt.Errorf("this process's cgroup %s is outside its cgroup namespace", own)
	}
	return filepath.Join(mount, strings.TrimSuffix(own, "/"+daemonsCgroup)), nil
}

// vacate moves home's processes one level down. It moves none if any of them
// runs another program, since then the cgroup is not ours to arrange.
func vacate(home string) error {
	if !cgroups.PathExists(filepath.Join(home, "cgroup.type")) {
		return nil // the machine's root cgroup may keep its processes
	}
	leaf := filepath.Join(home, daemonsCgroup)
	for range vacateRounds {
		pids, err := cgroups.GetPids(home)
		if err != nil || len(pids) == 0 {
			return err
		}
		if i := slices.IndexFunc(pids, runsAnotherProgram); i >= 0 {
			return fmt.Errorf("%s is shared with process %d; give weft a cgroup of its own, as systemd's Delegate=yes does",
				home, pids[i])
		}
		if err := makeCgroup(leaf); err != nil {
			return err
		}
		for _, pid := range pids {
			if err := setNumber(leaf, cgroups.CgroupProcesses, int64(pid)); err != nil && !gone(err) {
				return err
			}
		}
	}
	return fmt.Errorf("%s still has processes after %d attempts to move them", home, vacateRounds)
}

func runsAnotherProgram(pid int) bool {
	theirs, err := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return pid == 0 || !gone(err) // zero is a process of another pid namespace
	}
	ours, err := os.Stat("/proc/self/exe")
	return err != nil || !os.SameFile(ours, theirs)
}

func (cgroupV2) limitCPU(dir string, milliCPU int64) error {
	if err := setNumber(dir, "cpu.weight", min(max(milliCPU/10, 1), 10_000)); err != nil {
		return err
	}
	return cgroups.WriteFile(dir, "cpu.max", fmt.Sprintf("%d %d", cpuQuota(milliCPU), cpuPeriod))
}

func (cgroupV2) limitMemory(dir string, bytes int64) error {
	return errors.Join(
		setNumber(dir, "memory.max", bytes),
		// Swap is counted apart, so only none at all keeps the sum in the limit.
		ignore(fs.ErrNotExist, setNumber(dir, "memory.swap.max", 0)),
		setNumber(dir, "memory.oom.group", 1),
	)
}

func (cgroupV2) fork(dirs []string, sys *syscall.SysProcAttr, fork forkFunc) (int, error) {
	dir, err := os.Open(dirs[0])
	if err != nil {
		return 0, err
	}
	defer closeOrWarn(dir)
	sys.UseCgroupFD, sys.CgroupFD = true, int(dir.Fd())
	return fork()
}

func (cgroupV2) oomPeak(dir string, limit int64) (int64, bool) {
	// Kills for the whole machine's shortage count in oom_kill, but not in oom.
	for _, event := range []string{"oom_kill", "oom"} {
		if count, _ := fscommon.GetValueByKey(dir, "memory.events", event); count == 0 {
			return 0, false
		}
	}
	peak, err := fscommon.GetCgroupParamInt(dir, "memory.peak")
	if err != nil { // before Linux 5.19
		return limit, true
	}
	return peak, true
}
