//go:build linux

package supervisor

import (
	"path/filepath"
	"testing"

	"github.com/opencontainers/cgroups"
)

// fakeCgroup keeps its files in an ordinary directory.
func fakeCgroup(t *testing.T, version cgroupVersion, limits Limits, files map[string]string) (*cgroup, string) {
	cgroups.TestMode = true
	t.Cleanup(func() { cgroups.TestMode = false })
	dir := t.TempDir()
	for name, text := range files {
		writeFile(t, filepath.Join(dir, name), text, privateFile)
	}
	dirs := map[string]string{cpuController: dir, memoryController: dir, pidsController: dir}
	return &cgroup{version: version, dirs: dirs, limits: limits}, dir
}

func TestV2Settings(t *testing.T) {
	g, dir := fakeCgroup(t, cgroupV2{}, Limits{Memory: 1 << 30, MilliCPU: 2500, Processes: 7}, nil)
	check(t, g.create())
	for file, want := range map[string]string{
		"memory.max": "1073741824", "memory.swap.max": "0", "memory.oom.group": "1",
		"cpu.weight": "250", "cpu.max": "250000 100000", "pids.max": "7",
	} {
		expectEqual(t, readFile(t, filepath.Join(dir, file)), want)
	}
}

func TestWhatCountsAsOutOfMemory(t *testing.T) {
	const (
		v1Kill = "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n"
		v2Kill = "low 0\nhigh 0\nmax 9\noom 1\noom_kill 2\n"
		full   = "out of memory: it reached 2Gi of its 2Gi limit"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		version  cgroupVersion
		files    files
		exitCode int
		detail   string
	}{
		"v1":              {cgroupV1{}, files{"memory.oom_control": v1Kill, "memory.max_usage_in_bytes": "2147483648\n"}, 1, full},
		"v1, the machine": {cgroupV1{}, files{"memory.oom_control": v1Kill, "memory.max_usage_in_bytes": "4096\n"}, 137, ""},
		"v2":              {cgroupV2{}, files{"memory.events": v2Kill, "memory.peak": "1572864000\n"}, 137, "out of memory: it reached 1500Mi of its 2Gi limit"},
		"v2 with no peak": {cgroupV2{}, files{"memory.events": v2Kill}, 137, full},
		"v2, the machine": {cgroupV2{}, files{"memory.events": "oom 0\noom_kill 1\n"}, 137, ""},
		"success anyway":  {cgroupV2{}, files{"memory.events": v2Kill}, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, _ := fakeCgroup(t, c.version, Limits{Memory: 2 << 30}, c.files)
			want := Status{Outcome: Exited, ExitCode: c.exitCode}
			ended := container{cgroup: g, result: new(want)}
			if c.detail != "" {
				want.Outcome, want.Detail = OutOfMemory, c.detail
			}
			expectEqual(t, ended.ending(), want)
		})
	}
}
