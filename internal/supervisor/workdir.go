//go:build linux

package supervisor

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// workDirs creates and deletes working directories. Deleting a large one takes
// long, so it is moved to the trash, which a goroutine empties.
type workDirs struct {
	dir     string
	trashed chan struct{}
}

func newWorkDirs(dir string) *workDirs {
	w := &workDirs{dir: dir, trashed: make(chan struct{}, 1)}
	go func() {
		for open := true; open; _, open = <-w.trashed {
			warn("cannot empty the trash", w.emptyTrash())
		}
	}()
	return w
}

// close leaves what is still in the trash to the next supervisor.
func (w *workDirs) close() { close(w.trashed) }

func (w *workDirs) path(id uint64) string {
	return filepath.Join(w.dir, workName, strconv.FormatUint(id, 10))
}

func (w *workDirs) create(id uint64) (string, error) {
	path := w.path(id)
	err := os.Mkdir(path, privateDir)
	if errors.Is(err, fs.ErrExist) {
		if err = w.discard(id); err == nil {
			err = os.Mkdir(path, privateDir)
		}
	}
	return path, err
}

func (w *workDirs) discard(id uint64) error {
	path := w.path(id)
	if err := syscall.Rmdir(path); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if os.Rename(path, filepath.Join(w.dir, trashName, rand.Text())) != nil {
		return removeTree(path) // a full disk may have no room for a rename
	}
	nudge(w.trashed)
	return nil
}

func (w *workDirs) emptyTrash() error {
	trash := filepath.Join(w.dir, trashName)
	entries, err := os.ReadDir(trash)
	for _, entry := range entries {
		err = errors.Join(err, removeTree(filepath.Join(trash, entry.Name())))
	}
	return err
}

// removeTree also removes read-only directories, which package caches leave.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, privateDir)
	})
	return errors.Join(err, os.RemoveAll(root))
}

// workDirIDs returns the containers that have a working directory.
func workDirIDs(dir string) ([]uint64, error) {
	entries, err := os.ReadDir(filepath.Join(dir, workName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []uint64
	for _, entry := range entries {
		if id, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
