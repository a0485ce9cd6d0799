//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// launch forks a container whose start is in the journal, and says how that went.
func (s *supervisor) launch(l Launch) Status {
	if l.Fault != "" {
		return nodeFault(l.ID, errors.New(l.Fault))
	}
	if l.Account != nil && os.Geteuid() != 0 {
		return nodeFault(l.ID, fmt.Errorf("only root can run it as user %d", l.Account.UID))
	}
	workDir, err := s.workDirs.create(l)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	stdoutPath, stderrPath := OutputPaths(s.dir, l.ID)
	stderr, err := s.capture(l, stderrPath)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	defer closeOrWarn(stderr)
	stdout, err := s.capture(l, stdoutPath)
	if err != nil {
		return nodeFault(l.ID, err)
	}
	defer closeOrWarn(stdout)

	err = s.start(l, &syscall.ProcAttr{
		Dir:   workDir,
		Env:   lastValues(l.Env),
		Files: []uintptr{s.devNull.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Credential: l.Account.credential()},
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

func (s *supervisor) start(l Launch, attr *syscall.ProcAttr) error {
	if l.Refusal != "" {
		return &commandError{exitCannotRun, strings.Join(l.Argv[:min(len(l.Argv), 1)], ""), l.Refusal}
	}
	if err := s.workDirs.writeFiles(l.ID, l.Files, l.Account); err != nil {
		return err
	}
	return s.forest.plant(l.ID, l.Limits, func(g *cgroup) (int, error) {
		return g.fork(attr.Sys, func() (int, error) { return execute(l.Argv, l.Account, attr) })
	})
}

func nodeFault(id uint64, err error) Status {
	return interrupted(id, "the node could not start the container: "+err.Error())
}
