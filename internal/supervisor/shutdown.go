//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Shutdown ends every container of dir's supervisor, records them as
// Interrupted, and returns once the supervisor is gone. If none runs, it ends
// the survivors of a killed one.
func Shutdown(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var supervisor process // zero until one has been told to end
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if supervisor.alive() {
			continue
		}
		err := withLock(dir, func() error { return cleanUp(dir) })
		if !errors.Is(err, errLocked) {
			return err
		}
		if supervisor != (process{}) {
			return nil // a client has started the next one, which cleans up itself
		}
		if supervisor, err = terminate(dir); err != nil {
			return err
		}
	}
	return fmt.Errorf("the supervisor is still running after %v; see %s", patience, filepath.Join(dir, logName))
}

// terminate uses a signal rather than a request, so that it works on a
// supervisor of any version. It returns zero if none is listening.
func terminate(dir string) (process, error) {
	conn, pid, err := dial(dir)
	if errors.Is(err, fs.ErrPermission) {
		return process{}, err
	} else if err != nil {
		return process{}, nil
	}
	supervisor, _, _ := inspect(pid)
	return supervisor, errors.Join(supervisor.signal(syscall.SIGTERM), conn.Close())
}

func cleanUp(dir string) error {
	marks, err := newMarker(dir)
	if err != nil {
		return err
	}
	journal, err := recoverState(dir, marks)
	if err != nil {
		return err
	}
	return journal.close()
}
