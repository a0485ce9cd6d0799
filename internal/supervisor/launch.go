//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// launch forks a container whose start is in the journal, and says how that went.
func (s *supervisor) launch(l Launch) Status {
	workDir, err := s.workDirs.create(l.ID)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	stdoutPath, stderrPath := OutputPaths(s.dir, l.ID)
	stdout, err := createOutput(stdoutPath)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	defer closeOrWarn(stdout)
	stderr, err := createOutput(stderrPath)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	defer closeOrWarn(stderr)

	err = s.forest.plant(l.ID, func() (int, error) {
		return execute(l.Argv, &syscall.ProcAttr{
			Dir:   workDir,
			Env:   lastValues(l.Env),
			Files: []uintptr{s.devNull.Fd(), stdout.Fd(), stderr.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	})
	if err == nil {
		return Status{ID: l.ID, Outcome: Running}
	}
	bad, ok := errors.AsType[*commandError](err)
	if !ok {
		return nodeFault(l.ID, err)
	}
	_, err = fmt.Fprintln(stderr, "weft:", bad)
	warn("cannot write to a container's stderr", err)
	return Status{ID: l.ID, Outcome: LaunchFailed, ExitCode: bad.exitCode, Detail: bad.Error()}
}

func nodeFault(id uint64, err error) Status {
	return interrupted(id, "the node could not start the container: "+err.Error())
}

func createOutput(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC | os.O_APPEND
	file, err := os.OpenFile(path, flags, privateFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), privateDir); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, privateFile)
}
