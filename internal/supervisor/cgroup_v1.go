//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
)

// cgroupV1 has a hierarchy for each controller.
type cgroupV1 struct{}

func (cgroupV1) makeParent(controller, name string) (string, error) {
	own, err := cgroups.GetOwnCgroupPath(controller)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(own, name)
	return dir, makeCgroup(dir)
}

func (cgroupV1) limitCPU(dir string, milliCPU int64) error {
	if err := setNumber(dir, "cpu.shares", min(max(milliCPU*1024/1000, 2), 1<<18)); err != nil {
		return err
	}
	// A quota above an ancestor's is refused, and then the ancestor's binds.
	return ignore(syscall.EINVAL, setNumber(dir, "cpu.cfs_quota_us", cpuQuota(milliCPU)))
}

func (cgroupV1) limitMemory(dir string, bytes int64) error {
	if err := setNumber(dir, "memory.limit_in_bytes", bytes); err != nil {
		return err
	}
	err := setNumber(dir, "memory.memsw.limit_in_bytes", bytes)
	if errors.Is(err, fs.ErrNotExist) { // swap is not accounted, so keep out of it
		return setNumber(dir, "memory.swappiness", 0)
	}
	return err
}

// fork traces the child, which stops it as exec returns, and moves it then.
// Forking from a thread in the cgroup would put the supervisor under its limits.
func (cgroupV1) fork(dirs []string, sys *syscall.SysProcAttr, fork forkFunc) (int, error) {
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	sys.Ptrace = true
	pid, err := fork()
	if err != nil {
		return 0, err
	}
	if !awaitStop(pid) {
		return 0, errors.New("the process was killed as it started")
	}
	for _, dir := range dirs {
		err = errors.Join(err, setNumber(dir, cgroups.CgroupProcesses, int64(pid)))
	}
	if err == nil {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		warn("cannot kill a process that is outside its cgroup", syscall.Kill(pid, syscall.SIGKILL))
		awaitStop(pid)
		return 0, fmt.Errorf("move the process into its cgroup: %w", err)
	}
	return pid, nil
}

// awaitStop reports false, and reaps the child, if it ends instead.
func awaitStop(pid int) bool {
	for {
		var wait syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &wait, syscall.WALL, nil); !errors.Is(err, syscall.EINTR) {
			return err == nil && wait.Stopped()
		}
	}
}

func (cgroupV1) oomPeak(dir string, limit int64) (int64, bool) {
	if kills, _ := fscommon.GetValueByKey(dir, "memory.oom_control", "oom_kill"); kills == 0 {
		return 0, false
	}
	peak, err := fscommon.GetCgroupParamInt(dir, "memory.memsw.max_usage_in_bytes")
	if err != nil {
		peak, err = fscommon.GetCgroupParamInt(dir, "memory.max_usage_in_bytes")
	}
	// The count includes kills for the whole machine's shortage.
	return peak, err == nil && peak > limit-mebibyte
}
