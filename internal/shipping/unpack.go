package shipping

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/weft/weft/events"
)

const (
	privateDir  = 0o700
	privateFile = 0o600
)

// fixedTime is the age of a file that brings none. It is long past, so that any write changes it.
var fixedTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// unpack writes an archive's members into a new directory.
func unpack(ctx context.Context, content *io.SectionReader, format events.Archive, dir string) error {
	return inNewDir(dir, func(root *os.Root) error {
		return readArchive(ctx, content, format, func(m *member) error { return writeMember(root, m) })
	})
}

func inNewDir(dir string, write func(*os.Root) error) error {
	if err := os.Mkdir(dir, privateDir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // a second fence, should the rules have a gap
	if err != nil {
		return err
	}
	return errors.Join(write(root), root.Close())
}

func writeMember(root *os.Root, m *member) error {
	if m.kind == directory {
		return root.MkdirAll(m.path, privateDir)
	}
	if err := root.MkdirAll(path.Dir(m.path), privateDir); err != nil {
		return err
	}
	switch m.kind {
	case symlink:
		return root.Symlink(m.target, m.path)
	case hardLink: // copied, since a file has only so many links and containers need them
		original, err := root.Open(m.target)
		if err != nil {
			return err
		}
		defer func() { _ = original.Close() }() // it was only read
		m.content = original
	}
	file, err := root.OpenFile(m.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, m.content); err == nil {
		err = freeze(file, m.executable, m.modified)
	}
	return errors.Join(err, file.Close())
}

// freeze makes a file read-only for all. Its directories decide who reaches it.
func freeze(file *os.File, executable bool, modified time.Time) error {
	mode := fs.FileMode(0o444)
	if executable {
		mode = 0o555
	}
	return errors.Join(file.Chmod(mode), os.Chtimes(file.Name(), modified, modified))
}
