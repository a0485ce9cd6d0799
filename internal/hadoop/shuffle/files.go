package shuffle

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	outputFile = "file.out"
	indexFile  = "file.out.index"
)

// open returns one of an attempt's files and its size. The agent may be root, and the user can put
// anything at that path at any time, so the checks are made on what was in fact opened.
func (j Job) open(attempt, name string) (*os.File, int64, error) {
	root, err := os.OpenRoot(j.Root)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = root.Close() }()
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := root.OpenFile(filepath.Join(j.Dir, "output", attempt, name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", file.Name())
	case j.UID != -1 && int(info.Sys().(*syscall.Stat_t).Uid) != j.UID:
		err = fmt.Errorf("%s does not belong to user %d", file.Name(), j.UID)
	default:
		return file, info.Size(), nil
	}
	_ = file.Close()
	return nil, 0, err
}
