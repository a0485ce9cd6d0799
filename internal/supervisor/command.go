//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	exitCannotRun = 126
	exitNotFound  = 127

	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// commandError is a failure to launch that another node would not cure.
type commandError struct {
	exitCode int
	program  string
	reason   string
}

func (e *commandError) Error() string {
	return fmt.Sprintf("cannot run %.200q: %s", e.program, e.reason)
}

// execute starts argv. An error is a commandError unless it is the node's fault.
func execute(argv []string, account *Account, attr *syscall.ProcAttr) (pid int, err error) {
	if len(argv) == 0 || argv[0] == "" {
		return 0, &commandError{exitNotFound, "", "the command is empty"}
	}
	var path string
	err = account.do(func() (err error) {
		if account != nil && !mayExecute(attr.Dir) {
			return fmt.Errorf("user %d cannot reach %s; let others search the directories above it", account.UID, attr.Dir)
		}
		path, err = findProgram(argv[0], attr.Dir, attr.Env)
		return err
	})
	if err != nil {
		return 0, err
	}
	if pid, err = syscall.ForkExec(path, argv, attr); err != nil {
		return 0, account.do(func() error { return explain(path, attr.Dir, err) })
	}
	return pid, nil
}

func mayExecute(path string) bool {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS) == nil
}

// findProgram searches as a shell would. exec.LookPath knows only our own PATH.
func findProgram(name, workDir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	searchPath := defaultPath
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			searchPath = value
		}
	}
	failure := &commandError{exitNotFound, name, "not found in the container's PATH"}
	if _, err := os.Stat(filepath.Join(workDir, name)); err == nil {
		failure.reason += "; for the shipped file, write ./" + name
	}
	for _, dir := range filepath.SplitList(searchPath) {
		path := filepath.Join(seenFrom(workDir, dir), name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if mayExecute(path) {
			return path, nil
		}
		failure = &commandError{exitCannotRun, path, "it is not executable"}
	}
	return "", failure
}

func seenFrom(workDir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(workDir, path)
}

func explain(path, workDir string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.EIO,
		syscall.EPERM, syscall.EBUSY, syscall.ENODEV, syscall.EOPNOTSUPP: // from taking the account or the cgroup
		return fmt.Errorf("fork: %w", err)
	case syscall.ENOENT, syscall.ENOTDIR:
		if _, err := os.Stat(seenFrom(workDir, path)); err == nil {
			return &commandError{exitCannotRun, path, "its interpreter was not found; check its #! line"}
		}
		if !filepath.IsAbs(path) {
			return &commandError{exitNotFound, path,
				"not found; a container starts in its own directory, so ship it with --file or give an absolute path"}
		}
		return &commandError{exitNotFound, path, "not found on this node"}
	case syscall.EACCES:
		return &commandError{exitCannotRun, path, "permission denied; check that it is an executable file"}
	case syscall.ENOEXEC:
		return &commandError{exitCannotRun, path, "not a program for this machine; a script needs a #! line"}
	case syscall.EINVAL:
		return &commandError{exitCannotRun, path, "invalid argument; arguments and variables cannot hold a NUL byte"}
	}
	return &commandError{exitCannotRun, path, err.Error()}
}

// lastValues drops overridden variables, since programs disagree on which counts.
func lastValues(env []string) []string {
	kept := make([]string, 0, len(env))
	seen := make(map[string]bool, len(env))
	for _, variable := range slices.Backward(env) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			kept, seen[name] = append(kept, variable), true
		}
	}
	slices.Reverse(kept)
	return kept
}
