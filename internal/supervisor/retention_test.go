package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyOldOutputOfForgottenContainersIsPruned(t *testing.T) {
	const forgotten, quiet, recent = 1, 2, 3
	dir, now := t.TempDir(), time.Now()
	long := now.Add(-48 * time.Hour)
	errs := []error{os.MkdirAll(filepath.Join(dir, workName, "2"), privateDir)}
	for id, written := range map[uint64]time.Time{forgotten: long, quiet: long, recent: now} {
		path, _ := OutputPaths(dir, id)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), privateDir), os.WriteFile(path, nil, privateFile), os.Chtimes(path, written, written))
	}
	if err := errors.Join(append(errs, RenewOutput(dir, now), PruneOutput(dir, now.Add(-time.Hour)))...); err != nil {
		t.Fatal(err)
	}
	for id, kept := range map[uint64]bool{forgotten: false, quiet: true, recent: true} {
		path, _ := OutputPaths(dir, id)
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("container %d: kept should be %v, and looking gave %v", id, kept, err)
		}
	}
}
