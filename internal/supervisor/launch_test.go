//go:build linux

package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestExitsAndOutput(t *testing.T) {
	n := newNode(t)
	n.run(1, "sh", "-c", `printf %s "$0"; echo err >&2; exit 3`, "not utf-8 \xff")
	n.script(2, "kill -USR1 $$")
	n.expect(1, Exited, 3, "")
	n.expect(2, Exited, 128+int(unix.SIGUSR1), "SIGUSR1")
	stdout, stderr := n.output(1)
	expectEqual(t, stdout, "not utf-8 \xff")
	expectEqual(t, stderr, "err\n")
}

func TestContainerInheritsNothing(t *testing.T) {
	n := prepareNode(t, t.TempDir())
	n.command = append([]string{"sh", "-c", `trap "" HUP INT QUIT PIPE TSTP TTOU; exec 7</dev/zero; exec "$@"`, "sh"}, n.command...)
	n.connect()
	for i, c := range []struct{ script, want string }{
		{"ls -A", ""},
		{"ls /proc/$$/fd; true", "0\n1\n2\n"},
		{"readlink /proc/$$/fd/0", "/dev/null\n"},
		{"exec grep -E 'Sig(Blk|Ign)' /proc/self/status", "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"},
		{`[ "$(cut -d' ' -f6 /proc/$$/stat)" = $$ ] && echo leader`, "leader\n"},
	} {
		id := uint64(i + 1)
		n.script(id, c.script)
		n.expect(id, Exited, 0, "")
		stdout, _ := n.output(id)
		expectEqual(t, stdout, c.want)
	}

	check(t, n.Start([]Launch{{ID: 99, Argv: []string{"env"}, Env: []string{"A=1", "B=2", "A=3"}}}))
	n.expect(99, Exited, 0, "")
	stdout, _ := n.output(99)
	expectEqual(t, stdout, "B=2\nA=3\n")
}

func TestLaunchFailures(t *testing.T) {
	n := newNode(t)
	writeFile(t, filepath.Join(n.scratch, "plain"), "", 0o600)
	writeFile(t, filepath.Join(n.scratch, "no-shebang"), "echo hello\n", 0o700)
	writeFile(t, filepath.Join(n.scratch, "bad-shebang"), "#!/no/such/shell\n", 0o700)
	for i, c := range []struct {
		argv   []string
		code   int
		detail string
	}{
		{nil, 127, "empty"},
		{[]string{"true"}, 127, "container's PATH"},
		{[]string{"/no/such/program"}, 127, "not found"},
		{[]string{"./x.sh"}, 127, "ship it with --file"},
		{[]string{"plain"}, 126, "not executable"},
		{[]string{n.scratch}, 126, "permission denied"},
		{[]string{"no-shebang"}, 126, "needs a #! line"},
		{[]string{"bad-shebang"}, 126, "interpreter"},
		{[]string{"/bin/true", "\x00"}, 126, "NUL"},
		{[]string{"/bin/true", strings.Repeat("x", 4<<20)}, 126, "too long"},
	} {
		id := uint64(i + 1)
		check(t, n.Start([]Launch{{ID: id, Argv: c.argv, Env: []string{"PATH=" + n.scratch}}}))
		n.expect(id, LaunchFailed, c.code, c.detail)
		_, stderr := n.output(id)
		expectEqual(t, stderr, "weft: "+n.heard[id].Detail+"\n")
	}
}

func TestAPreparedDirectoryIsUsedOrDeleted(t *testing.T) {
	n := newNode(t)
	launch := func(l Launch) {
		l.Prepared = filepath.Join(n.scratch, "prepared")
		check(t, os.MkdirAll(filepath.Join(l.Prepared, "bin"), privateDir))
		writeFile(t, filepath.Join(l.Prepared, "bin", "tool"), "#!/bin/sh\necho *", 0o500)
		writeFile(t, filepath.Join(l.Prepared, "broken"), "#!/no/such/shell\n", 0o500)
		n.launch(l)
		n.barrier(100 + l.ID)
		expectMissing(t, l.Prepared)
	}
	launch(Launch{ID: 1, Argv: []string{"tool"}, Env: []string{"PATH=bin"}})
	n.expect(1, Exited, 0, "")
	stdout, _ := n.output(1)
	expectEqual(t, stdout, "bin broken\n")
	launch(Launch{ID: 2, Argv: []string{"./broken"}})
	n.expect(2, LaunchFailed, 126, "interpreter")
	launch(Launch{ID: 3, Argv: []string{"broken"}})
	n.expect(3, LaunchFailed, 127, "write ./broken")
	launch(Launch{ID: 4, Argv: []string{"true"}, Fault: "no room"})
	n.expect(4, Interrupted, 0, "no room")
	n.stop(5, 0)
	launch(Launch{ID: 5, Argv: []string{"true"}})
	n.expect(5, Interrupted, 0, "never started")
	n.launch(Launch{ID: 6, Argv: []string{"true"}, Prepared: filepath.Join(n.scratch, "gone")})
	n.expect(6, Interrupted, 0, "into place")
	n.awaitEmptyTrash()
}

func TestBrokenOutputDirectoryIsTheNodesFault(t *testing.T) {
	n := newNode(t)
	writeFile(t, filepath.Join(n.dir, outputName), "", 0o600)
	n.run(1, "true")
	n.expect(1, Interrupted, 0, "not a directory")
}

// A file size limit on the supervisor stands in for a full disk.
func TestNothingStartsWhileTheJournalCannotGrow(t *testing.T) {
	n := newNode(t)
	n.script(1, gate+"exit 4")
	n.barrier(2)
	pid := n.supervisor().pid
	var limit unix.Rlimit
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &limit))
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 10, Max: limit.Max}, nil))
	n.script(3, "touch $SCRATCH/ran")
	n.expect(3, Interrupted, 0, "file too large")
	n.open()
	n.expect(1, Exited, 4, "")

	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil))
	n.barrier(4)
	expectMissing(t, filepath.Join(n.scratch, "ran"))
	n.killSupervisor()
	n.connect()
	n.expect(1, Exited, 4, "")
	n.expect(3, Interrupted, 0, "file too large")
}

func TestAnIDStartsAtMostOnce(t *testing.T) {
	n := newNode(t)
	const count = "echo ran >>$SCRATCH/count"
	n.script(1, count)
	n.script(1, count)
	n.stop(2, 0)
	n.script(2, count)
	n.expect(1, Exited, 0, "")
	n.expect(2, Interrupted, 0, "never started")

	n.killSupervisor()
	n.connect()
	n.script(1, count)
	n.script(2, count)
	n.barrier(3)
	n.expect(2, Interrupted, 0, "never started")
	expectEqual(t, readFile(t, filepath.Join(n.scratch, "count")), "ran\n")
}

func TestForget(t *testing.T) {
	n := newNode(t)
	n.script(1, "mkdir -p a/\xff/b; touch a/\xff/b/c; chmod 500 a/\xff/b; chmod 0 a/\xff .; echo kept")
	n.script(2, sleeper("running"))
	n.expect(1, Exited, 0, "")
	check(t, n.Forget([]uint64{1, 2, 77}))
	n.barrier(3)
	n.connect()
	expectEqual(t, n.heard, map[uint64]Status{2: {ID: 2}, 3: {ID: 3, Outcome: Exited}})
	stdout, _ := n.output(1)
	expectEqual(t, stdout, "kept\n")
	expectMissing(t, filepath.Join(n.dir, workName, "1"))
	n.awaitEmptyTrash()

	n.killSupervisor()
	n.connect()
	expectEqual(t, len(n.heard), 2)
}

func (n *node) awaitEmptyTrash() {
	n.t.Helper()
	eventually(n.t, "the trash is empty", func() bool {
		entries, err := os.ReadDir(filepath.Join(n.dir, trashName))
		return err == nil && len(entries) == 0
	})
}

func TestFilesLastUntilForget(t *testing.T) {
	n := newNode(t)
	path := FilePath(n.dir, 1, "token")
	n.launch(Launch{ID: 1, Argv: shell("ls -A; stat -c %a " + path + "; cat " + path), Files: map[string][]byte{"token": []byte("hunter2")}})
	n.expect(1, Exited, 0, "")
	stdout, _ := n.output(1)
	expectEqual(t, stdout, "600\nhunter2")
	expectEqual(t, strings.Contains(readFile(t, filepath.Join(n.dir, journalName)), "hunter2"), false)
	check(t, n.Forget([]uint64{1}))
	n.barrier(2)
	expectMissing(t, filepath.Dir(path))
	n.awaitEmptyTrash()

	for i, name := range []string{"", ".", "..", "../x", "a/b", "a\x00", strings.Repeat("x", 256)} {
		id := uint64(i + 3)
		n.launch(Launch{ID: id, Argv: []string{"true"}, Files: map[string][]byte{name: nil}})
		n.expect(id, LaunchFailed, 126, "plain name")
	}
}

func TestLimitsAndAccountsWithoutRights(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root has the rights")
	}
	n := newNode(t)
	n.launch(Launch{ID: 1, Argv: []string{"true"}, Limits: Limits{Memory: 1, MilliCPU: 1, Processes: 1}})
	n.launch(Launch{ID: 2, Argv: []string{"true"}, Account: &Account{}})
	n.expect(1, Exited, 0, "")
	n.expect(2, Interrupted, 0, "only root")
}

func TestFilesArePrivateAndHoldNoSecrets(t *testing.T) {
	n := newNode(t)
	check(t, n.Start([]Launch{
		{ID: 1, Argv: []string{"true", "hunter2"}, Env: []string{"TOKEN=hunter2"}},
		{ID: 2, Argv: []string{"missing", "hunter2"}, Env: []string{"PATH=/hunter2"}},
	}))
	n.expect(1, Exited, 0, "")
	n.expect(2, LaunchFailed, 127, "")
	check(t, filepath.Walk(n.dir, func(path string, info fs.FileInfo, err error) error {
		check(t, err)
		passage := os.Geteuid() == 0 && info.Mode() == fs.ModeDir|searchOnlyDir
		if info.Mode().Perm()&0o077 != 0 && !passage {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if info.Mode().IsRegular() && strings.Contains(readFile(t, path), "hunter2") {
			t.Errorf("%s holds a secret", path)
		}
		return nil
	}))
}

func expectMissing(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s should not exist: %v", path, err)
	}
}

func BenchmarkLaunch(b *testing.B) { benchmarkLaunch(b, Limits{}) }

// benchmarkLaunch measures /bin/true from Start to its ending on Updates.
func benchmarkLaunch(b *testing.B, limits Limits) {
	n := newNode(b)
	launches := trueLaunches(1, b.N)
	for i := range launches {
		launches[i].Limits = limits
	}
	b.ResetTimer()
	check(b, n.Start(launches))
	for _, l := range launches {
		n.expect(l.ID, Exited, 0, "")
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "launches/s")
}

func TestReopeningAStreamErasesNothingAndAllIsStoredByTheEnding(t *testing.T) {
	n := newNode(t)
	n.script(1, "echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr; head -c 3000000 /dev/zero")
	n.expect(1, Exited, 0, "")
	if stdout, stderr := n.output(1); stdout != "a\nb\n"+strings.Repeat("\x00", 3000000) || stderr != "c\nd\n" {
		t.Errorf("got %d bytes that start %.10q, and %q", len(stdout), stdout, stderr)
	}
}
