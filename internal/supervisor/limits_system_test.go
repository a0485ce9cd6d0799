//go:build linux && system

package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/cgroups"
)

// hog is shell code that takes memory without end, since tail waits for a newline.
const hog = "head -c 1000000000 /dev/zero | tail -n 1 >/dev/null"

var allLimits = Limits{Memory: 32 * mebibyte, MilliCPU: 1000, Processes: 50}

func (n *node) limited(id uint64, limits Limits, script string) {
	n.t.Helper()
	n.launch(Launch{ID: id, Argv: shell(script), Limits: limits})
}

// cgroups returns the supervisor's own, and those of its containers.
func (n *node) cgroups() (parents, children []string) {
	marks, err := newMarker(n.dir)
	check(n.t, err)
	parents = newCgroupLedger(n.dir, marks).read()
	if len(parents) == 0 {
		n.t.Fatal("the supervisor has no cgroups")
	}
	for _, parent := range parents {
		found, err := filepath.Glob(filepath.Join(parent, "[0-9]*-*"))
		check(n.t, err)
		children = append(children, found...)
	}
	return parents, children
}

func membershipOf(t *testing.T, pid int) string {
	return readFile(t, fmt.Sprintf("/proc/%d/cgroup", pid))
}

func TestEnforceable(t *testing.T) {
	expectEqual(t, Enforceable(), []string{"cpu", "memory", "pids"})
}

func TestLimitsReachTheKernel(t *testing.T) {
	n := newNode(t)
	n.limited(1, Limits{Memory: 1, MilliCPU: 50, Processes: 7}, sleeper("small"))
	n.process("small")
	want := map[string]string{
		"memory.limit_in_bytes": "16777216", "cpu.shares": "51", "cpu.cfs_quota_us": "10000", "pids.max": "7",
	}
	if cgroups.IsCgroup2UnifiedMode() {
		want = map[string]string{"memory.max": "16777216", "cpu.weight": "5", "cpu.max": "10000 100000", "pids.max": "7"}
	}
	got := map[string]string{}
	_, dirs := n.cgroups()
	for _, dir := range dirs {
		for file := range want {
			if text, err := cgroups.ReadFile(dir, file); err == nil {
				got[file] = strings.TrimSpace(text)
			}
		}
	}
	expectEqual(t, got, want)
	expectEqual(t, membershipOf(t, n.supervisor().pid), membershipOf(t, os.Getpid()))
}

func TestExtremeLimits(t *testing.T) {
	n := newNode(t)
	for i, amount := range []int64{1, 1<<63 - 1, -1} {
		n.launch(Launch{ID: uint64(i + 1), Argv: []string{"true"}, Limits: Limits{amount, amount, amount}})
		n.expect(uint64(i+1), Exited, 0, "")
	}
}

func TestAProcessStartsInItsCgroupAndUntraced(t *testing.T) {
	n := newNode(t)
	for id := range uint64(100) {
		n.launch(Launch{ID: id, Argv: []string{"cat", "/proc/self/cgroup", "/proc/self/status"}, Limits: allLimits})
	}
	for id := range uint64(100) {
		n.expect(id, Exited, 0, "")
		stdout, _ := n.output(id)
		parents, _ := n.cgroups()
		expectEqual(t, strings.Count(stdout, fmt.Sprintf("/%s/%d-", filepath.Base(parents[0]), id)), len(parents))
		expectEqual(t, strings.Contains(stdout, "TracerPid:\t0\n"), true)
	}
}

func TestOutOfMemory(t *testing.T) {
	const detail = "out of memory: it reached 32Mi of its 32Mi limit"
	n := newNode(t)
	n.launch(Launch{ID: 1, Argv: []string{"tail", "/dev/zero"}, Limits: allLimits})
	n.limited(2, allLimits, hog+"; exec sleep 100")
	n.limited(3, allLimits, "kill -KILL $$")
	n.expect(1, OutOfMemory, 137, detail)
	n.expect(2, OutOfMemory, 137, detail)
	n.expect(3, Exited, 137, "SIGKILL")
	n.killSupervisor()
	n.connect()
	n.expect(1, OutOfMemory, 137, detail)
}

func TestProcessLimit(t *testing.T) {
	n := newNode(t)
	n.limited(1, Limits{Processes: 3}, "sleep 100 & sleep 100 & sleep 100 & exit 0")
	if s := n.ending(1); s.Outcome != Exited || s.ExitCode == 0 {
		t.Fatalf("got %+v, want a failed fork", s)
	}
}

// hidden is shell code that leaves an orphan which only its cgroup gives away.
var hidden = fmt.Sprintf("(setsid $SELF unmarked -c '%s' &);", sleeper("hidden"))

func TestCgroupEndsWithItsContainer(t *testing.T) {
	n := newNode(t)
	n.script(1, sleeper("bystander")) // keeps strays from being killed
	n.limited(2, Limits{Processes: 100}, hidden+gate)
	n.launch(Launch{ID: 3, Argv: []string{"/no/such/program"}, Limits: allLimits})
	orphan := n.process("hidden")
	n.open()
	n.expect(2, Exited, 0, "")
	n.expect(3, LaunchFailed, 127, "not found")
	expectAlive(t, false, orphan)
	eventually(t, "the cgroups are removed", func() bool {
		_, children := n.cgroups()
		return len(children) == 0
	})
}

func TestNoCgroupIsLeft(t *testing.T) {
	for name, end := range map[string]func(*node){
		"shutdown":        func(n *node) { check(n.t, Shutdown(n.dir)) },
		"crash, shutdown": func(n *node) { n.killSupervisor(); check(n.t, Shutdown(n.dir)) },
		"crash, restart":  func(n *node) { n.killSupervisor(); n.connect() },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.limited(1, Limits{Memory: 1 << 30, MilliCPU: 1000, Processes: 100}, hidden+sleeper("main"))
			processes := []process{n.process("hidden"), n.process("main")}
			parents, _ := n.cgroups()
			end(n)
			expectAlive(t, false, processes...)
			for _, parent := range parents {
				expectMissing(t, parent)
			}
		})
	}
}

// This needs no controller, so it also runs where they all belong to v1.
func TestV2ForkAndVacate(t *testing.T) {
	mount := unifiedMount
	if !cgroups.IsCgroup2UnifiedMode() {
		mount += "/unified"
	}
	own, err := homeCgroup(mount)
	check(t, err)
	home, err := os.MkdirTemp(own, "weft-test-") //nolint:usetesting // it is a cgroup
	check(t, err)
	t.Cleanup(func() { check(t, cgroups.RemovePath(home)) })
	start := func(argv ...string) (pid int, stop func()) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{}
		_, err := cgroupV2{}.fork([]string{home}, cmd.SysProcAttr, func() (int, error) { return 0, cmd.Start() })
		check(t, err)
		stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(stop)
		return cmd.Process.Pid, stop
	}
	expectIn := func(pid int, dir string) {
		t.Helper()
		pids, err := cgroups.GetPids(dir)
		check(t, err)
		expectEqual(t, pids, []int{pid})
	}

	stranger, stop := start("sleep", "100")
	if err := vacate(home); err == nil || !strings.Contains(err.Error(), "shared") {
		t.Fatalf("got %v, want a refusal", err)
	}
	expectIn(stranger, home)
	stop()
	ours, _ := start(testBinary(t), "serve", t.TempDir())
	check(t, vacate(home))
	expectIn(ours, filepath.Join(home, daemonsCgroup))
}

func BenchmarkLaunchWithLimits(b *testing.B) { benchmarkLaunch(b, allLimits) }
