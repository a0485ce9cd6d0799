//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// RemoveTree empties a directory with its owner's rights, since a container
// can move into it what it may not delete.
func RemoveTree(path string) error {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return ignore(fs.ErrNotExist, os.Remove(path))
	}
	if err := os.Chmod(path, privateDir); err != nil {
		return err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer closeOrWarn(root)
	if err := ownerOf(info).do(func() error { return removeContents(root) }); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.Remove(path)
}

// removeContents also removes read-only directories, which package caches leave.
func removeContents(root *os.Root) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if root.RemoveAll(entry.Name()) != nil {
			makeWritable(root, entry.Name())
			err = errors.Join(err, root.RemoveAll(entry.Name()))
		}
	}
	return err
}

// makeWritable does what it can; the removal that follows reports the rest. It
// does not use fs.WalkDir, which refuses names that are not UTF-8.
func makeWritable(parent *os.Root, name string) {
	_ = parent.Chmod(name, privateDir)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer closeOrWarn(dir)
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			makeWritable(dir, entry.Name())
		}
	}
}
