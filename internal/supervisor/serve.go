//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/gofrs/flock"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var errLocked = errors.New("another supervisor is using the directory")

// Serve runs the supervisor for dir until Shutdown is called, or SIGTERM or
// SIGINT arrives. It fails if dir already has one.
//
// It needs a process to itself: it takes every child of that process for part
// of a container.
func Serve(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := makeLayout(dir); err != nil {
		return err
	}
	return withLock(dir, func() error { return serve(dir) })
}

func serve(dir string) error {
	childExits, quit := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(childExits, syscall.SIGCHLD)
	signal.Notify(quit, syscall.SIGTERM, syscall.SIGINT)

	runtime.LockOSThread() // a child inherits the signal mask of the thread that forks
	defer runtime.UnlockOSThread()
	if err := becomeParent(); err != nil {
		return err
	}
	devNull, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer closeOrWarn(devNull)
	marks, err := newMarker(dir)
	if err != nil {
		return err
	}
	journal, err := recoverState(dir, marks)
	if err != nil {
		return err
	}
	hub, err := newHub(dir)
	if err != nil {
		return errors.Join(err, journal.close())
	}
	limiter := newLimiter(newCgroupLedger(dir, marks))
	defer closeOrWarn(limiter)
	s := &supervisor{
		dir: dir, devNull: devNull, journal: journal,
		forest: newForest(marks, limiter), workDirs: newWorkDirs(dir), hub: hub, streams: map[uint64][]*stream{},
	}
	defer s.workDirs.close()
	slog.Info("supervisor started", "pid", os.Getpid(), "records", len(journal.statuses))
	return errors.Join(s.run(childExits, quit), journal.close())
}

// becomeParent makes orphans come to this process, and keeps what it inherited
// from reaching its children.
func becomeParent() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a child subreaper: %w", err)
	}
	// An ignored signal stays ignored across exec, but a handled one is reset.
	// Go handles the others already.
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGHUP, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	resetLibcSignals()
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil); err != nil {
		return fmt.Errorf("unblock signals: %w", err)
	}
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	descriptors, err := self.FileDescriptors()
	for _, fd := range descriptors {
		syscall.CloseOnExec(int(fd))
	}
	return err
}

// resetLibcSignals covers the signals that C libraries reserve, which Go will
// not touch and which glibc's posix_spawn leaves ignored.
func resetLibcSignals() {
	const ignored, setSize = 1, 8
	for signal := uintptr(32); signal <= 34; signal++ {
		var old, fresh [4]uintptr // the kernel's sigaction, handler first
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, 0, uintptr(unsafe.Pointer(&old)), setSize, 0, 0)
		if errno == 0 && old[0] == ignored {
			_, _, errno = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&fresh)), 0, setSize, 0, 0)
		}
		if errno != 0 {
			warn("cannot reset a signal", errno)
		}
	}
}

// withLock runs use as the only owner of dir, or fails with errLocked.
func withLock(dir string, use func() error) error {
	lock := flock.New(filepath.Join(dir, lockName))
	if ok, err := lock.TryLock(); err != nil {
		return err
	} else if !ok {
		return fmt.Errorf("%s: %w", dir, errLocked)
	}
	return errors.Join(use(), lock.Unlock())
}

// warn logs an error that the supervisor has to outlive.
func warn(message string, err error) {
	if err != nil {
		slog.Warn(message, "error", err)
	}
}

func closeOrWarn(c io.Closer) { warn("cannot close", c.Close()) }
