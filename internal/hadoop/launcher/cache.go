package launcher

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/weft/weft/internal/shipping"
)

// An entry is a directory of the cache with these in it.
const (
	contentName = "content"
	recordName  = "size" // written last; its time is that of the entry's last use

	// blockSize is the least that a file counts for, so that a bound on bytes bounds files too.
	blockSize = 4 << 10
)

// cache is shared by one user's launchers, any of which may be killed at any
// moment. Only the holder of an entry's lock changes it.
//
// A container pins an entry by a hard link to its record, in a directory that
// goes with the container. So an entry is in use while its record has two names.
type cache struct{ dir, pins string }

// get pins an entry and returns its content, which fill makes if nobody has.
func (c cache) get(key string, fill func(dir string) error) (string, error) {
	// Entries are not synced, so none is trusted after the machine restarts.
	name := fmt.Sprintf("%.16x", sha256.Sum256([]byte(shipping.Boot()+c.dir+key)))
	entry := filepath.Join(c.dir, name)
	var lock *os.File
	for lock == nil {
		err := os.MkdirAll(entry, privateDir)
		if err == nil {
			lock, err = lockEntry(entry, syscall.LOCK_EX)
		}
		if err != nil {
			return "", err
		}
	}
	defer unlock(lock)
	if readRecord(entry).size == 0 {
		if err := fillEntry(entry, fill); err != nil {
			return "", errors.Join(err, removeEntry(entry))
		}
	}
	record, now := filepath.Join(entry, recordName), time.Now()
	if err := os.Link(record, filepath.Join(c.pins, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.Join(entry, contentName), os.Chtimes(record, now, now)
}

func fillEntry(entry string, fill func(dir string) error) error {
	content, size := filepath.Join(entry, contentName), int64(0)
	if err := cmp.Or(os.RemoveAll(content), os.Mkdir(content, privateDir)); err != nil {
		return err
	}
	if err := fill(content); err != nil {
		return err
	}
	err := filepath.Walk(content, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += max(info.Size(), blockSize)
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(entry, recordName), strconv.AppendInt(nil, size, 10), privateFile)
}

// lockEntry returns no file if the entry has gone, or if it is busy and how says not to wait.
func lockEntry(entry string, how int) (*os.File, error) {
	lock, err := os.Open(entry)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), how); err == nil {
		locked, _ := lock.Stat() // without either, they are not the same
		if current, _ := os.Stat(entry); os.SameFile(locked, current) {
			return lock, nil
		}
	}
	if unlock(lock); errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return nil, nil
	}
	return nil, os.NewSyscallError("flock", err)
}

func unlock(lock *os.File) { _ = lock.Close() } // it was never written

type record struct {
	entry  string
	size   int64 // zero unless the entry is whole
	used   time.Time
	pinned bool
}

func readRecord(entry string) record {
	r, path := record{entry: entry}, filepath.Join(entry, recordName)
	if info, err := os.Stat(path); err == nil {
		text, _ := os.ReadFile(path) // then it is not whole
		r.size, _ = strconv.ParseInt(string(text), 10, 64)
		r.used, r.pinned = info.ModTime(), info.Sys().(*syscall.Stat_t).Nlink > 1
	}
	return r
}

// trim deletes what killed launchers left, and then what was used least recently, until the rest fits.
func (c cache) trim(limit int64) error {
	entries, err := os.ReadDir(c.dir)
	var records []record
	var total int64
	for _, entry := range entries {
		r := readRecord(filepath.Join(c.dir, entry.Name()))
		records, total = append(records, r), total+r.size
	}
	slices.SortFunc(records, func(a, b record) int { return a.used.Compare(b.used) })
	for _, r := range records {
		if total > limit || r.size == 0 {
			freed, failed := evict(r)
			total, err = total-freed, cmp.Or(err, failed)
		}
	}
	return err
}

// evict deletes an entry, unless it is in use or has been since its record was read.
func evict(r record) (freed int64, err error) {
	lock, err := lockEntry(r.entry, syscall.LOCK_EX|syscall.LOCK_NB)
	if lock == nil {
		return 0, err
	}
	defer unlock(lock)
	if now := readRecord(r.entry); now.pinned || !now.used.Equal(r.used) {
		return 0, nil
	}
	return r.size, removeEntry(r.entry)
}

// removeEntry takes the record first, so that half an entry never passes for a whole one.
func removeEntry(entry string) error {
	if err := os.RemoveAll(filepath.Join(entry, recordName)); err != nil {
		return err
	}
	return os.RemoveAll(entry)
}
