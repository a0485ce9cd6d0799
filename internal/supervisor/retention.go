package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// blockSize is the least that a file counts for, so that a bound on bytes bounds files too.
const blockSize = 4 << 10

// KeptOutput describes what a container's output takes on disk.
type KeptOutput struct {
	ID        uint64
	Size      int64     // zero if there is none
	Forgotten time.Time // zero until the container is, and the output may be pruned
}

// EachOutput visits the containers that have output.
func EachOutput(dir string, visit func(id uint64)) error {
	return filepath.WalkDir(filepath.Join(dir, outputName), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return ignore(fs.ErrNotExist, err)
		}
		// Stderr is the first to be made and the last to be pruned.
		if number, found := strings.CutSuffix(entry.Name(), stderrSuffix); found {
			if id, err := strconv.ParseUint(number, 10, 64); err == nil {
				visit(id)
			}
		}
		return nil
	})
}

// MeasureOutput describes a container's output, as far as it can be read.
func MeasureOutput(dir string, id uint64) KeptOutput {
	kept := KeptOutput{ID: id}
	_, err := os.Lstat(workPath(dir, id))
	forgotten := errors.Is(err, fs.ErrNotExist)
	stdout, stderr := OutputPaths(dir, id)
	for _, path := range []string{stdout, stderr} {
		starts, _ := segmentStarts(path)
		for _, start := range starts {
			info, err := os.Stat(segmentPath(path, start))
			if err != nil {
				continue
			}
			kept.Size += max(info.Size(), blockSize)
			if forgotten && info.ModTime().After(kept.Forgotten) {
				kept.Forgotten = info.ModTime()
			}
		}
	}
	return kept
}

// stampOutput starts the age of a container's output, however long ago it was written.
func stampOutput(dir string, id uint64, now time.Time) error {
	_, stderr := OutputPaths(dir, id)
	return ignore(fs.ErrNotExist, os.Chtimes(stderr, now, now))
}

// PruneOutput deletes a forgotten container's output, and records that it did.
// Calls for one directory must not overlap.
func PruneOutput(dir string, id uint64) error {
	unmarked := markPruned(dir, id)
	stdout, stderr := OutputPaths(dir, id)
	var err error
	for _, path := range []string{stdout, stdout + tailSuffix, stderr + tailSuffix, stderr} {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if unmarked != nil { // a full disk has room now
		err = errors.Join(err, markPruned(dir, id))
	}
	_ = os.Remove(filepath.Dir(stdout)) // only if it is empty
	return err
}

// OutputPruned tells output that has been deleted, even in part, from that of a
// container that never started.
func OutputPruned(dir string, id uint64) bool {
	stdout, _ := OutputPaths(dir, id)
	if _, err := os.Stat(stdout); err == nil {
		return false
	}
	path, offset, bit := prunedBit(dir, id)
	marks, _ := readAt(path, offset, 1)
	return len(marks) == 1 && marks[0]&bit != 0
}

// prunedBit finds a container in the bitmap of its million.
func prunedBit(dir string, id uint64) (path string, offset int64, bit byte) {
	return filepath.Join(dir, outputName, strconv.FormatUint(id/1e6, 10), prunedName), int64(id % 1e6 / 8), 1 << (id % 8)
}

func markPruned(dir string, id uint64) error {
	path, offset, bit := prunedBit(dir, id)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, privateFile)
	if err != nil {
		return err
	}
	var marks [1]byte
	_, _ = file.ReadAt(marks[:], offset) // past the end, none are set
	_, err = file.WriteAt([]byte{marks[0] | bit}, offset)
	return errors.Join(err, file.Close())
}
