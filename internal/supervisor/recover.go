//go:build linux

package supervisor

import (
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"
)

// recoverState ends whatever an earlier supervisor of dir left running, and
// returns a journal in which every container has ended. The caller holds the lock.
func recoverState(dir string, marks *marker) (*journal, error) {
	ledger := newCgroupLedger(dir, marks)
	if err := killSurvivors(marks, ledger); err != nil {
		return nil, err
	}
	warn("cannot remove an earlier supervisor's cgroups", ledger.clear())
	journal, err := openJournal(dir)
	if err != nil {
		return nil, err
	}
	for _, s := range journal.all() {
		if s.Outcome == Running {
			journal.put(interrupted(s.ID, "the supervisor or its machine went down while the container ran"))
		}
	}
	// A working directory lasts from launch to Forget, so it is a second witness.
	launched, err := workDirIDs(dir)
	if err != nil {
		return nil, err
	}
	for _, id := range launched {
		if !journal.knows(id) {
			journal.put(interrupted(id, "the container's record was lost from a damaged journal"))
		}
	}
	warn("cannot write the journal", journal.sync())
	return journal, nil
}

// killSurvivors returns when the processes that are marked or in our cgroups,
// and their descendants, are gone.
func killSurvivors(marks *marker, ledger cgroupLedger) error {
	survivors := map[process]bool{} // false once we know that we may not kill it
	deadline := time.Now().Add(patience)
	// One empty scan is not proof: a process can fork and exit while it runs.
	for emptyScans := 0; emptyScans < 2; {
		marked, err := marks.findMarked()
		if err != nil {
			return err
		}
		for _, p := range withDescendants(append(marked, ledger.members()...)) {
			if _, seen := survivors[p]; !seen && p.pid != os.Getpid() {
				survivors[p] = true
			}
		}
		var left []int
		for p, killable := range survivors {
			if !killable || !p.alive() {
				continue
			}
			if err := p.signal(syscall.SIGKILL); err != nil {
				slog.Warn("cannot kill a survivor", "pid", p.pid, "error", err)
				survivors[p] = false
			}
			left = append(left, p.pid)
		}
		if len(left) == 0 {
			emptyScans++
			continue
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v of an earlier supervisor are still there %v after SIGKILL", left, patience)
		}
		emptyScans = 0
		time.Sleep(pollInterval)
	}
	return nil
}
