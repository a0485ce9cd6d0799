//go:build linux

package supervisor

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestContainersOutliveTheirClient(t *testing.T) {
	n := newNode(t)
	n.script(1, "echo $$ >$SCRATCH/brief;"+gate+"exit 5")
	n.script(2, sleeper("main"))
	check(t, n.Close())
	brief, main := n.process("brief"), n.process("main")
	n.open()
	eventually(t, "the first container exits", func() bool { return !brief.alive() })

	n.connect()
	n.expect(1, Exited, 5, "")
	expectEqual(t, n.heard[2], Status{ID: 2, Outcome: Running})
	expectAlive(t, true, main)
}

func TestRecoveryFromAKilledSupervisor(t *testing.T) {
	for name, c := range map[string]struct {
		damage    func(journal string) string
		exitKnown bool
	}{
		"intact":    {func(j string) string { return j }, true},
		"torn tail": {func(j string) string { return j[:len(j)-5] }, true},
		"bad start": {func(j string) string { return "\x00\xff" + j[2:] }, true},
		"emptied":   {func(string) string { return "" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			n, other := newNode(t), newNode(t)
			n.script(1, "echo kept; exit 9")
			n.expect(1, Exited, 9, "")
			n.script(2, daemon("daemon")+"$SELF unmarked -c '"+sleeper("unmarked")+"' &"+sleeper("main"))
			other.script(2, sleeper("main"))
			survivors := []process{n.process("main"), n.process("daemon"), n.process("unmarked")}
			foreign := other.process("main")

			n.killSupervisor()
			for statuses := range n.Updates() {
				n.hear(statuses)
			}
			expectAlive(t, true, survivors...)
			path := filepath.Join(n.dir, journalName)
			writeFile(t, path, c.damage(readFile(t, path)), 0o600)

			n.connect()
			expectAlive(t, false, survivors...)
			expectAlive(t, true, foreign)
			n.expect(2, Interrupted, 0, "")
			if c.exitKnown {
				n.expect(1, Exited, 9, "")
			} else {
				n.expect(1, Interrupted, 0, "damaged journal")
			}
			stdout, _ := n.output(1)
			expectEqual(t, stdout, "kept\n")
			n.barrier(3)
		})
	}
}

func TestShutdown(t *testing.T) {
	n := newNode(t)
	n.barrier(1)
	n.script(2, daemon("daemon")+sleeper("main"))
	processes := []process{n.process("main"), n.process("daemon"), n.supervisor()}

	check(t, Shutdown(n.dir))
	expectAlive(t, false, processes...)
	n.expect(2, Interrupted, 0, "shut down")
	if _, open := <-n.Updates(); open {
		t.Fatal("Updates is still open")
	}
	if n.Start(trueLaunches(3, 1)) == nil {
		t.Fatal("Start succeeded without a supervisor")
	}

	n.connect()
	n.expect(1, Exited, 0, "")
	n.expect(2, Interrupted, 0, "shut down")
}

func TestSIGTERMShutsDown(t *testing.T) {
	n := newNode(t)
	n.script(1, sleeper("main"))
	main := n.process("main")
	check(t, n.supervisor().signal(syscall.SIGTERM))
	n.expect(1, Interrupted, 0, "shut down")
	expectAlive(t, false, main)
}

func TestShutdownWithoutASupervisor(t *testing.T) {
	n := newNode(t)
	n.script(1, daemon("daemon")+sleeper("main"))
	survivors := []process{n.process("main"), n.process("daemon")}
	n.killSupervisor()

	link := filepath.Join(n.scratch, "another-name")
	check(t, os.Symlink(n.dir, link))
	check(t, Shutdown(link))
	expectAlive(t, false, survivors...)
	check(t, Shutdown(filepath.Join(n.scratch, "missing")))
}
