package dev

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process is a background program, known by its directory.
type process struct{ dir string }

func (p process) data() string       { return filepath.Join(p.dir, "data") }
func (p process) credential() string { return filepath.Join(p.dir, "credential.json") }
func (p process) log() string        { return filepath.Join(p.dir, "log") }
func (p process) pidFile() string    { return filepath.Join(p.dir, "pid") }

func (p process) start(argv []string) error {
	log, err := os.OpenFile(p.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Stdout, command.Stderr = p.dir, log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return err
	}
	pid := command.Process.Pid
	err = os.WriteFile(p.pidFile(), fmt.Appendln(nil, pid, birth(pid)), 0o600)
	go func() { _ = command.Wait() }() // its log says how it ended
	return err
}

// birth tells a living process from any other that has had its id. It is empty
// if there is none.
func birth(pid int) string {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	stat, err := proc.Stat()
	// A zombie's other threads may still hold its ports and locks.
	if err != nil || stat.State == "Z" && stat.NumThreads <= 1 {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // the start time alone is nearly as good
	return fmt.Sprint(strings.TrimSpace(string(boot)), "/", stat.Starttime)
}

// pid returns the id of the process, or zero if it does not run.
func (p process) pid() (pid int) {
	var born string
	data, _ := os.ReadFile(p.pidFile()) // absent if it never ran
	if _, err := fmt.Sscan(string(data), &pid, &born); err != nil || birth(pid) != born {
		return 0
	}
	return pid
}

// end signals the process and waits until it is gone.
func (p process) end(signal syscall.Signal) error {
	const grace, patience = 5 * time.Second, 30 * time.Second
	began := time.Now()
	for pid, sent := p.pid(), syscall.Signal(0); pid != 0; pid = p.pid() {
		switch waited := time.Since(began); {
		case waited > patience:
			return fmt.Errorf("process %d has not ended after %v", pid, patience)
		case waited > grace:
			signal = syscall.SIGKILL
		}
		if sent != signal {
			if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return err
			}
			sent = signal
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

func (p process) lastWords() string {
	data, _ := os.ReadFile(p.log()) // then there is nothing to quote
	text := strings.TrimSpace(string(data))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
