//go:build linux

package supervisor

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestStopEndsTheWholeTree(t *testing.T) {
	n := newNode(t)
	n.script(1, daemon("daemon")+fmt.Sprintf(`sh -c 'trap "" TERM; %s' & %s`, sleeper("stubborn"), sleeper("main")))
	main, stubborn, daemon := n.process("main"), n.process("stubborn"), n.process("daemon")

	n.stop(1, time.Hour)
	eventually(t, "the main process dies", func() bool { return !main.alive() })
	n.barrier(2)
	expectEqual(t, n.heard[1], Status{ID: 1, Outcome: Running})
	expectAlive(t, true, stubborn, daemon)

	n.stop(1, 20*time.Millisecond)
	n.stop(1, time.Hour)
	n.expect(1, Exited, 143, "SIGTERM")
	expectAlive(t, false, stubborn, daemon)

	n.stop(1, 0)
	n.barrier(3)
	n.expect(1, Exited, 143, "SIGTERM")
}

func TestSIGTERMReachesADaemon(t *testing.T) {
	n := newNode(t)
	n.script(1, fmt.Sprintf(`(setsid sh -c '%s' &); %s`, sleeper("daemon"), sleeper("main")))
	main, daemon := n.process("main"), n.process("daemon")
	n.stop(1, time.Hour)
	n.expect(1, Exited, 143, "SIGTERM")
	expectAlive(t, false, main, daemon)
}

func TestStopWithoutGrace(t *testing.T) {
	n := newNode(t)
	n.run(1, "sleep", "100")
	n.stop(1, 0)
	n.expect(1, Exited, 137, "SIGKILL")
}

func TestExitKillsOnlyItsOwnLeftovers(t *testing.T) {
	n, other := newNode(t), newNode(t)
	n.script(1, daemon("leftover")+gate+"exit 7")
	n.script(2, daemon("neighbour")+sleeper("main"))
	other.script(1, daemon("foreign")+sleeper("main"))
	leftover, neighbour, foreign := n.process("leftover"), n.process("neighbour"), other.process("foreign")

	n.open()
	n.expect(1, Exited, 7, "")
	expectAlive(t, false, leftover)
	expectAlive(t, true, neighbour, foreign)
	n.stop(2, 0)
	other.stop(1, 0)
	n.ending(2)
	other.ending(1)
}

func TestProcessesThatShedTheirMark(t *testing.T) {
	n := newNode(t)
	unmarked := func(name string) string { return fmt.Sprintf(`$SELF unmarked -c 'trap "" TERM; %s'`, sleeper(name)) }
	n.script(1, fmt.Sprintf("(%s &); setsid %s & (setsid %s &); %s",
		unmarked("same-session"), unmarked("descendant"), unmarked("stray"), sleeper("main")))
	n.run(2, "sleep", "100")
	n.process("main")
	sameSession, descendant, stray := n.process("same-session"), n.process("descendant"), n.process("stray")

	n.stop(1, 20*time.Millisecond)
	n.ending(1)
	expectAlive(t, false, sameSession, descendant)
	expectAlive(t, true, stray) // it might be container 2's

	n.stop(2, 0)
	eventually(t, "the stray dies", func() bool { return !stray.alive() })
}

func TestProcessThatKeepsForkingIsCaught(t *testing.T) {
	n := newNode(t)
	n.script(1, `hop='[ $1 -gt 0 ] && sh -c "$0" "$0" $(($1-1)) &'; sh -c "$hop" "$hop" 5000; sleep 0.05`)
	n.expect(1, Exited, 0, "")
	children, err := childrenOf(n.supervisor().pid)
	check(t, err)
	expectEqual(t, len(children), 0)
}

func TestBothWaysOfListingChildrenAgree(t *testing.T) {
	n := newNode(t)
	n.script(1, daemon("daemon")+sleeper("main"))
	main, daemon := n.process("main"), n.process("daemon")
	want := slices.Sorted(slices.Values([]int{main.pid, daemon.pid}))
	for _, list := range []func(int) ([]int, error){childrenOf, scanForChildren} {
		got, err := list(n.supervisor().pid)
		check(t, err)
		expectEqual(t, slices.Sorted(slices.Values(got)), want)
	}
	n.stop(1, 0)
	n.ending(1)
}

func TestSignalSparesALaterOwnerOfThePID(t *testing.T) {
	n := newNode(t)
	n.script(1, sleeper("main"))
	earlier := n.process("main")
	earlier.started--
	check(t, earlier.signal(syscall.SIGKILL))
	n.stop(1, time.Hour)
	n.expect(1, Exited, 143, "SIGTERM")
}
