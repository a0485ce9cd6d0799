package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

const (
	lockName    = "lock"
	socketName  = "socket"
	journalName = "journal"
	cgroupsName = "cgroups"
	logName     = "supervisor.log"
	workName    = "work"
	filesName   = "files"
	trashName   = "trash"
	outputName  = "output"
	prunedName  = "pruned"

	stdoutSuffix = ".stdout"
	stderrSuffix = ".stderr"

	privateDir    = 0o700
	searchOnlyDir = 0o711
	privateFile   = 0o600
)

// OutputPaths returns a container's streams, for ReadStream. They exist
// from its launch on, and stay after it is forgotten, until PruneOutput.
func OutputPaths(dir string, id uint64) (stdout, stderr string) {
	base := filepath.Join(dir, outputName, fmt.Sprintf("%d/%03d/%d", id/1e6, id/1e3%1e3, id))
	return base + stdoutSuffix, base + stderrSuffix
}

func workPath(dir string, id uint64) string {
	return filepath.Join(dir, workName, strconv.FormatUint(id, 10))
}

// FilePath returns where a container finds the one of its Files with that name.
func FilePath(dir string, id uint64, name string) string {
	return filepath.Join(dir, filesName, strconv.FormatUint(id, 10), name)
}

// makeLayout creates dir and what belongs in it, private to the owner. Root's
// containers can be other users, who must be able to reach their own directories.
func makeLayout(dir string) error {
	passage := os.FileMode(privateDir)
	if os.Geteuid() == 0 {
		passage = searchOnlyDir
	}
	if err := os.MkdirAll(filepath.Join(dir, trashName), privateDir); err != nil {
		return err
	}
	for _, path := range []string{filepath.Join(dir, workName), filepath.Join(dir, filesName), dir} {
		if err := errors.Join(os.MkdirAll(path, passage), os.Chmod(path, passage)); err != nil {
			return err
		}
	}
	return nil
}

func ignore(harmless, err error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
