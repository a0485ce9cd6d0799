package replica

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/raft"

	"github.com/weft/weft/events"
)

// damage is the loss of something that a replica may have told others it has.
// It must not go on as the same voter, which could undo a commit or vote twice.
type damage struct{ error }

func damaged(path string, offset uint64, format string, args ...any) error {
	return damage{fmt.Errorf("%s is damaged at offset %d: %s", path, offset, fmt.Sprintf(format, args...))}
}

func withRemedy(err error, dir string) error {
	if _, lost := errors.AsType[damage](err); lost {
		return fmt.Errorf("%w; if the other controllers have a quorum, revoke this one, empty %s and join again; otherwise recover another, or restore a backup", err, dir)
	}
	return err
}

// checkPages returns the offset of each entry, if the log is fit for bolt to open.
func checkPages(path string) (offsets map[uint64]uint64, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damage{fmt.Errorf("this controller's log is gone (%w)", err)}
	} else if err != nil {
		return nil, err
	}
	lock := flock.New(path) // bolt's own lock, since a log that is being written would seem damaged
	defer func() { err = errors.Join(err, lock.Close(), file.Close()) }()
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, explainLock(path, err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return locateEntries(path, file, info.Size())
}

// checkContents wants the newest snapshot whole, and every entry after it. Raft
// would go back to an older one, which the log may no longer reach.
func (s *storage) checkContents(offsets map[uint64]uint64) error {
	reached, err := s.checkSnapshot()
	if err != nil {
		return err
	}
	path := filepath.Join(s.dir, logName)
	for _, index := range slices.Sorted(maps.Keys(offsets)) {
		var entry raft.Log
		switch err := s.GetLog(index, &entry); {
		case err != nil || entry.Index != index || entry.Term == 0:
			return damaged(path, offsets[index], "entry %d cannot be read", index)
		case entry.Type == raft.LogCommand && !events.Intact(entry.Data):
			return damaged(path, offsets[index], "entry %d does not match its checksum", index)
		case index > reached+1:
			return damaged(path, offsets[index], "neither it nor a snapshot has entries %d to %d", reached+1, index-1)
		}
		reached = max(reached, index)
	}
	return nil
}

// checkSnapshot returns the index of the newest. It goes by their names, since
// Raft's list leaves out any whose description is damaged.
func (s *storage) checkSnapshot() (index uint64, err error) {
	dirs, err := os.ReadDir(filepath.Join(s.dir, snapshotsName))
	var newest string
	var rank []uint64
	for _, dir := range dirs {
		var term, last, made uint64
		_, foreign := fmt.Sscanf(dir.Name(), "%d-%d-%d", &term, &last, &made)
		if next := []uint64{term, last, made}; foreign == nil && !strings.HasSuffix(dir.Name(), unfinished) && slices.Compare(next, rank) > 0 {
			newest, rank, index = dir.Name(), next, last
		}
	}
	if newest == "" {
		return 0, err
	}
	_, contents, err := s.snapshots.Open(newest) // which checks its checksum
	if errors.Is(err, fs.ErrPermission) {
		return 0, err
	} else if err != nil {
		return 0, damage{fmt.Errorf("the snapshot %s is damaged: %w", filepath.Join(s.dir, snapshotsName, newest), err)}
	}
	return index, contents.Close()
}
