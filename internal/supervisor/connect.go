//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	pollInterval = 5 * time.Millisecond
	// maxSpawns is above one because a new supervisor exits if it finds the
	// lock taken, if only by another client that is testing it.
	maxSpawns = 3
)

// Connect attaches to dir's supervisor and returns every status that has not
// been forgotten, in order of id. If no supervisor runs it first starts command,
// which must end up in Serve(dir), in a session of its own.
func Connect(dir string, command []string) (*Client, []Status, error) {
	if err := makeLayout(dir); err != nil {
		return nil, nil, err
	}
	logPath := filepath.Join(dir, logName)
	var exit <-chan error // set while a supervisor that we started is alive
	spawns := 0
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		client, known, err := attach(dir)
		if err == nil || errors.Is(err, errWireVersion) || errors.Is(err, fs.ErrPermission) {
			return client, known, err
		}
		if exit == nil {
			if exit, err = spawnUnlessLocked(dir, command); err != nil {
				return nil, nil, fmt.Errorf("start the supervisor: %w", err)
			}
		}
		select {
		case err := <-exit:
			exit = nil
			if spawns++; spawns == maxSpawns {
				return nil, nil, errors.Join(fmt.Errorf("the supervisor exited as it started; see %s", logPath), err)
			}
		case <-time.After(pollInterval):
		}
	}
	return nil, nil, fmt.Errorf("the supervisor did not answer within %v; see %s", patience, logPath)
}

func attach(dir string) (*Client, []Status, error) {
	conn, _, err := dial(dir)
	if err != nil {
		return nil, nil, err
	}
	return newClient(conn)
}

// spawnUnlessLocked returns a channel for the exit of the process it started,
// or nil if another supervisor is on its way up or down.
func spawnUnlessLocked(dir string, command []string) (<-chan error, error) {
	switch err := withLock(dir, func() error { return nil }); {
	case errors.Is(err, errLocked):
		return nil, nil
	case err != nil:
		return nil, err
	case len(command) == 0:
		return nil, errors.New("no command was given")
	}
	log, err := os.OpenFile(filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, privateFile)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return nil, err
	}
	exit := make(chan error, 1)
	go func() { exit <- cmd.Wait() }()
	return exit, nil
}
