package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// RenewOutput stamps the output of every container that has not been forgotten,
// so that PruneOutput spares it however long ago it was written.
func RenewOutput(dir string, now time.Time) error {
	entries, err := os.ReadDir(filepath.Join(dir, workName))
	errs := []error{err}
	for _, entry := range entries {
		if id, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil {
			stdout, stderr := OutputPaths(dir, id)
			errs = append(errs, ignore(fs.ErrNotExist, os.Chtimes(stdout, now, now)), ignore(fs.ErrNotExist, os.Chtimes(stderr, now, now)))
		}
	}
	return errors.Join(errs...)
}

// PruneOutput deletes output that was last written or renewed before a time.
func PruneOutput(dir string, before time.Time) error {
	return filepath.WalkDir(filepath.Join(dir, outputName), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return ignore(fs.ErrNotExist, err)
		}
		info, err := entry.Info()
		switch {
		case err != nil || !info.ModTime().Before(before):
		case !entry.IsDir():
			err = os.Remove(path)
		case os.Remove(path) == nil: // it was empty
			return fs.SkipDir
		}
		return ignore(fs.ErrNotExist, err)
	})
}
