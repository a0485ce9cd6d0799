package faultnet

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// PowerOff ends every process of a machine. All are stopped first, so that none sees another die.
func (m *Machine) PowerOff() error {
	for signal := syscall.SIGSTOP; ; signal = syscall.SIGKILL {
		pids, err := m.processes()
		if len(pids) == 0 {
			return err
		}
		for _, pid := range pids {
			if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return err
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (m *Machine) processes() (pids []int, err error) {
	own, err := m.namespace.Stat()
	if err != nil {
		return nil, err
	}
	all, err := procfs.AllProcs()
	for _, process := range all {
		if theirs, err := os.Stat(fmt.Sprintf("/proc/%d/ns/net", process.PID)); err == nil && os.SameFile(own, theirs) {
			pids = append(pids, process.PID)
		}
	}
	return pids, err
}
