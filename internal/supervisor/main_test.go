//go:build linux

package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// testTimeout only bounds a failing test; a passing one never waits for it.
const testTimeout = 30 * time.Second

// TestMain lets the test binary play the supervisor, and a process that hides.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		err = Serve(os.Args[2])
	case len(os.Args) > 2 && os.Args[1] == "unmarked":
		if err = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 100, Max: 100}); err == nil {
			err = syscall.Exec("/bin/sh", append([]string{"sh"}, os.Args[2:]...), os.Environ())
		}
	default:
		// The race detector otherwise sleeps for a second as each supervisor exits.
		if err = os.Setenv("GORACE", "atexit_sleep_ms=0"); err == nil {
			os.Exit(m.Run())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// node is a real supervisor, a client of it, and what that client has heard.
type node struct {
	*Client
	t       testing.TB
	dir     string
	scratch string // $SCRATCH in scripts
	command []string
	heard   map[uint64]Status
}

func newNode(t testing.TB) *node {
	n := prepareNode(t, filepath.Join(t.TempDir(), "node"))
	n.connect()
	return n
}

func prepareNode(t testing.TB, dir string) *node {
	n := &node{t: t, dir: dir, scratch: t.TempDir(), command: []string{testBinary(t), "serve", dir}}
	t.Cleanup(func() {
		if n.Client != nil {
			check(t, n.Close())
		}
		check(t, Shutdown(dir))
		if log, _ := os.ReadFile(filepath.Join(dir, logName)); t.Failed() || strings.Contains(string(log), "DATA RACE") {
			t.Errorf("supervisor log:\n%s", log)
		}
	})
	return n
}

// connect acts as a restarted agent, which knows only the snapshot.
func (n *node) connect() {
	n.t.Helper()
	if n.Client != nil {
		check(n.t, n.Close())
	}
	client, known, err := Connect(n.dir, n.command)
	check(n.t, err)
	n.Client, n.heard = client, map[uint64]Status{}
	n.hear(known)
}

func (n *node) hear(statuses []Status) {
	for _, s := range statuses {
		n.heard[s.ID] = s
	}
}

func (n *node) launch(l Launch) {
	n.t.Helper()
	l.Env = append([]string{"PATH=/usr/bin:/bin", "SCRATCH=" + n.scratch, "SELF=" + testBinary(n.t)}, l.Env...)
	check(n.t, n.Start([]Launch{l}))
}

func (n *node) run(id uint64, argv ...string) {
	n.t.Helper()
	n.launch(Launch{ID: id, Argv: argv})
}

func (n *node) script(id uint64, text string) {
	n.t.Helper()
	n.run(id, shell(text)...)
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func (n *node) stop(id uint64, grace time.Duration) {
	n.t.Helper()
	check(n.t, n.Stop([]uint64{id}, grace))
}

// ending waits until the container has ended.
func (n *node) ending(id uint64) Status {
	n.t.Helper()
	for n.heard[id].Outcome == Running {
		select {
		case statuses, ok := <-n.Updates():
			if !ok {
				n.t.Fatalf("the supervisor went away before container %d ended", id)
			}
			n.hear(statuses)
		case <-time.After(testTimeout):
			n.t.Fatalf("container %d did not end", id)
		}
	}
	return n.heard[id]
}

func (n *node) expect(id uint64, outcome Outcome, exitCode int, detail string) {
	n.t.Helper()
	if s := n.ending(id); s.Outcome != outcome || s.ExitCode != exitCode || !strings.Contains(s.Detail, detail) {
		n.t.Fatalf("got %+v, want %v with code %d and detail %q", s, outcome, exitCode, detail)
	}
}

// barrier returns once earlier requests have been handled.
func (n *node) barrier(unusedID uint64) {
	n.t.Helper()
	n.run(unusedID, "true")
	n.expect(unusedID, Exited, 0, "")
}

func (n *node) output(id uint64) (stdout, stderr string) {
	n.t.Helper()
	stdoutPath, stderrPath := OutputPaths(n.dir, id)
	return readFile(n.t, stdoutPath), readFile(n.t, stderrPath)
}

// sleeper is shell code that becomes a long sleep, which node.process finds by name.
func sleeper(name string) string {
	return fmt.Sprintf("echo $$ >$SCRATCH/%s; exec sleep 100", name)
}

// daemon is shell code that leaves a sleeper with no parent, no environment and
// a session of its own, which ignores SIGTERM.
func daemon(name string) string {
	return fmt.Sprintf(`(setsid env -i SCRATCH=$SCRATCH /bin/sh -c 'trap "" TERM; %s' &);`, sleeper(name))
}

// gate is shell code that waits for node.open.
const gate = "until [ -e $SCRATCH/gate ]; do sleep 0.01; done;"

func (n *node) open() { writeFile(n.t, filepath.Join(n.scratch, "gate"), "", 0o600) }

func (n *node) process(name string) process {
	n.t.Helper()
	var pid int
	eventually(n.t, name+" starts", func() bool {
		text, _ := os.ReadFile(filepath.Join(n.scratch, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return mustInspect(n.t, pid)
}

func (n *node) supervisor() process {
	n.t.Helper()
	conn, pid, err := dial(n.dir)
	check(n.t, err)
	check(n.t, conn.Close())
	return mustInspect(n.t, pid)
}

func (n *node) killSupervisor() {
	n.t.Helper()
	p := n.supervisor()
	check(n.t, p.signal(syscall.SIGKILL))
	eventually(n.t, "the supervisor dies", func() bool { return !p.alive() })
}

func mustInspect(t testing.TB, pid int) process {
	t.Helper()
	p, _, ok := inspect(pid)
	if !ok {
		t.Fatalf("process %d is gone", pid)
	}
	return p
}

func expectAlive(t testing.TB, want bool, processes ...process) {
	t.Helper()
	for i, p := range processes {
		if p.alive() != want {
			t.Fatalf("process %d (number %d in the list): alive is %v", p.pid, i+1, !want)
		}
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func testBinary(t testing.TB) string {
	path, err := os.Executable()
	check(t, err)
	return path
}

func trueLaunches(first, count int) []Launch {
	launches := make([]Launch, count)
	for i := range launches {
		launches[i] = Launch{ID: uint64(first + i), Argv: []string{"/bin/true"}}
	}
	return launches
}
