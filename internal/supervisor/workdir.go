//go:build linux

package supervisor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// workDirs creates and deletes working directories, and the private files that
// go with them. Deleting a large one takes long, so it is moved to the trash,
// which a goroutine empties.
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

func (w *workDirs) create(l Launch) (string, error) {
	path := workPath(w.dir, l.ID)
	if err := w.makeEmpty(path); err != nil {
		return "", err
	}
	if l.Prepared != "" {
		if err := syscall.Rename(l.Prepared, path); err != nil { // os.Rename replaces no directory
			return "", fmt.Errorf("move %s into place: %w", l.Prepared, err)
		}
	}
	return path, l.Account.own(path)
}

// dropPrepared deletes a launch's directory, unless create has taken it.
func (w *workDirs) dropPrepared(l Launch) {
	if l.Prepared != "" {
		warn("cannot delete a prepared directory", w.trash(l.Prepared))
	}
}

// writeFiles hands the directory over last, so nobody can plant a link in it.
func (w *workDirs) writeFiles(id uint64, files map[string][]byte, owner *Account) error {
	if len(files) == 0 {
		return nil
	}
	dir := FilePath(w.dir, id, "")
	if err := w.makeEmpty(dir); err != nil {
		return err
	}
	for name, data := range files {
		if !filepath.IsLocal(name) || name == "." || len(name) > unix.NAME_MAX || strings.ContainsAny(name, "/\x00") {
			return &commandError{exitCannotRun, name, "a container's file needs a plain name"}
		}
		path := FilePath(w.dir, id, name)
		if err := errors.Join(os.WriteFile(path, data, privateFile), owner.own(path)); err != nil {
			return err
		}
	}
	return owner.own(dir)
}

func (w *workDirs) makeEmpty(path string) error {
	if err := os.Mkdir(path, privateDir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := w.trash(path); err != nil {
		return err
	}
	return os.Mkdir(path, privateDir)
}

// discard takes the working directory last: after a crash it stands for both.
func (w *workDirs) discard(id uint64) error {
	return errors.Join(w.trash(FilePath(w.dir, id, "")), w.trash(workPath(w.dir, id)))
}

func (w *workDirs) trash(path string) error {
	if err := syscall.Rmdir(path); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if os.Rename(path, filepath.Join(w.dir, trashName, rand.Text())) != nil {
		return RemoveTree(path) // a full disk may have no room for a rename
	}
	nudge(w.trashed)
	return nil
}

func (w *workDirs) emptyTrash() error {
	trash := filepath.Join(w.dir, trashName)
	entries, err := os.ReadDir(trash)
	for _, entry := range entries {
		err = errors.Join(err, RemoveTree(filepath.Join(trash, entry.Name())))
	}
	return err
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
