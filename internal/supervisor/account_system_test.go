//go:build linux && system

package supervisor

import (
	"os"
	"path/filepath"
	"testing"
)

var (
	alice = &Account{UID: 61001, GID: 61002, Groups: []uint32{61003}}
	bob   = &Account{UID: 61004, GID: 61005}
)

// newSharedNode is a node whose directory and scratch space others can reach.
func newSharedNode(t *testing.T) *node {
	n := prepareNode(t, t.TempDir())
	check(t, os.Chmod(filepath.Dir(n.dir), searchOnlyDir))
	check(t, os.Chmod(n.scratch, 0o777))
	n.connect()
	return n
}

func (n *node) succeed(l Launch, wantStdout, wantStderr string) {
	n.t.Helper()
	n.launch(l)
	status := n.ending(l.ID)
	stdout, stderr := n.output(l.ID)
	expectEqual(n.t, []any{status, stdout, stderr}, []any{Status{ID: l.ID, Outcome: Exited}, wantStdout, wantStderr})
}

func TestAccountOwnsItsContainer(t *testing.T) {
	n := newSharedNode(t)
	for id, limits := range []Limits{{}, allLimits} {
		n.succeed(Launch{
			ID: uint64(id), Account: alice, Limits: limits,
			Files: map[string][]byte{"token": []byte("secret\n")},
			Env:   []string{"TOKEN=" + FilePath(n.dir, uint64(id), "token")},
			Argv: shell(`echo out >/dev/stdout; echo err >/dev/stderr; id -u; id -G; touch "$PWD/file"
				stat -c '%u %a' "$PWD" $TOKEN; cat $TOKEN; grep CapEff /proc/self/status`),
		}, "out\n61001\n61002 61003\n61001 700\n61001 600\nsecret\nCapEff:\t0000000000000000\n", "err\n")
	}
}

func TestAccountReachesNothingElse(t *testing.T) {
	n := newSharedNode(t)
	n.succeed(Launch{ID: 1, Account: bob, Limits: allLimits, Argv: []string{"true"}, Files: map[string][]byte{"token": nil}}, "", "")
	bobsOutput, _ := OutputPaths(n.dir, 1)
	ownOutput, _ := OutputPaths(n.dir, 2)
	paths := []string{bobsOutput, filepath.Dir(ownOutput), FilePath(n.dir, 1, "token")}
	for _, name := range []string{
		".", lockName, socketName, journalName, logName, cgroupsName, trashName, workName, filesName, "work/1", "files/1",
	} {
		paths = append(paths, filepath.Join(n.dir, name))
	}
	for _, path := range paths {
		_, err := os.Stat(path)
		check(t, err)
	}
	script := `for path; do if [ -r $path ] || [ -w $path ]; then echo $path; fi; done`
	n.succeed(Launch{ID: 2, Account: alice, Argv: append(append(shell(script), "sh"), paths...)}, "", "")
}

func TestProgramLookupHasTheAccountsRights(t *testing.T) {
	n := newSharedNode(t)
	private, grouped := filepath.Join(n.scratch, "private"), filepath.Join(n.scratch, "grouped")
	for dir, mode := range map[string]os.FileMode{private: 0o700, grouped: 0o750} {
		check(t, os.Mkdir(dir, mode))
		check(t, os.Chown(dir, 0, int(alice.Groups[0])))
		writeFile(t, filepath.Join(dir, "tool"), "#!/bin/sh\necho "+filepath.Base(dir), 0o755)
	}
	env := []string{"PATH=" + private + ":" + grouped}
	n.succeed(Launch{ID: 1, Account: alice, Argv: []string{"tool"}, Env: env}, "grouped\n", "")
	n.launch(Launch{ID: 2, Account: bob, Argv: []string{"tool"}, Env: env})
	n.expect(2, LaunchFailed, 127, "not found")
	n.succeed(Launch{ID: 3, Argv: []string{"tool"}, Env: env}, "private\n", "")
}

func TestDeletionHasTheAccountsRights(t *testing.T) {
	n := newSharedNode(t)
	writeFile(t, filepath.Join(n.scratch, "linked"), "", 0o600)
	n.succeed(Launch{ID: 1, Account: alice, Argv: shell("mkdir -p a/b; ln -s $SCRATCH a/b/link; chmod 0 a/b a .")}, "", "")
	check(t, n.Forget([]uint64{1}))
	n.barrier(2)
	n.awaitEmptyTrash()
	readFile(t, filepath.Join(n.scratch, "linked"))

	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "roots"), 0o755))
	writeFile(t, filepath.Join(dir, "roots", "kept"), "", 0o644)
	check(t, alice.own(dir))
	if RemoveTree(dir) == nil {
		t.Error("deleted what the owner could not")
	}
	readFile(t, filepath.Join(dir, "roots", "kept"))
}

func TestAnUnusableAccountRunsNothing(t *testing.T) {
	n := newSharedNode(t)
	touch := shell("touch $SCRATCH/ran")
	n.launch(Launch{ID: 1, Account: &Account{UID: 1<<32 - 1, GID: 1}, Argv: touch})
	n.expect(1, Interrupted, 0, "cannot act as user")
	check(t, os.Chmod(filepath.Dir(n.dir), privateDir))
	n.launch(Launch{ID: 2, Account: alice, Argv: touch})
	n.expect(2, Interrupted, 0, "let others search")
	expectMissing(t, filepath.Join(n.scratch, "ran"))
}

func TestAnAccountsOrphansAreFound(t *testing.T) {
	n := newSharedNode(t)
	n.launch(Launch{ID: 1, Account: alice, Argv: shell(daemon("first") + gate)})
	n.launch(Launch{ID: 2, Account: alice, Argv: shell(daemon("second") + sleeper("main"))})
	first, second := n.process("first"), n.process("second")
	n.open()
	n.expect(1, Exited, 0, "")
	expectAlive(t, false, first)
	n.killSupervisor()
	n.connect()
	expectAlive(t, false, second)
}
