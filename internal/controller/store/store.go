// Package store keeps the files that jobs ship, on one controller's disk, by user and hash.
package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/checkup"
	"github.com/weft/weft/internal/durable"
)

const (
	maxUserBytes = 64 << 30
	maxUserFiles = 100_000
	spareBytes   = 1 << 30 // of the disk, which the Raft log shares
	partialDir   = ".partial"
)

// Store is safe for concurrent use.
type Store struct {
	dir string

	mu       sync.Mutex
	held     map[string]usage // by user, with what is arriving
	arriving int64
}

type usage struct{ bytes, files int64 }

// Open opens the store in a controller's directory.
func Open(controllerDir string) (*Store, error) {
	s := &Store{dir: filepath.Join(controllerDir, "files"), held: map[string]usage{}}
	partial := filepath.Join(s.dir, partialDir)
	if err := errors.Join(os.RemoveAll(partial), durable.MkdirAll(partial, 0o700)); err != nil {
		return nil, err
	}
	return s, s.walk(func(key events.FileKey, info fs.FileInfo) error {
		s.count(key.User, info.Size(), 1)
		return nil
	})
}

func (s *Store) path(key events.FileKey) string { return filepath.Join(s.dir, key.User, key.Hash) }

func (s *Store) count(user string, bytes, files int64) {
	s.held[user] = usage{s.held[user].bytes + bytes, s.held[user].files + files}
}

func notFound(key events.FileKey, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return events.Refuse(events.NotFound, "the controllers no longer have file %.12s of %s; submit the job again", key.Hash, key.User)
	}
	return err
}

// Read opens a file.
func (s *Store) Read(key events.FileKey) (*os.File, error) {
	file, err := os.Open(s.path(key))
	return file, notFound(key, err)
}

// Has reports whether a file is here.
func (s *Store) Has(key events.FileKey) bool {
	_, err := os.Stat(s.path(key))
	return err == nil
}

// Renew keeps a file as if it had just arrived.
func (s *Store) Renew(key events.FileKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return notFound(key, os.Chtimes(s.path(key), time.Time{}, time.Now()))
}

// Put is the type of Store.Put.
type Put = func(key events.FileKey, size int64, content io.Reader) error

// Put returns once a file is checked and synced.
func (s *Store) Put(key events.FileKey, size int64, content io.Reader) error {
	if err := s.reserve(key.User, size); err != nil {
		return err
	}
	pending, err := s.receive(key, size, content)
	if pending != nil {
		defer func() { _ = pending.Cleanup() }() // the next Open clears what is left
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	repeat := s.Has(key)
	if err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	if s.arriving -= size; repeat || err != nil {
		s.count(key.User, -size, -1)
	}
	return cmp.Or(err, durable.SyncDir(filepath.Dir(s.path(key))), durable.SyncDir(s.dir))
}

func (s *Store) reserve(user string, size int64) error {
	free, err := checkup.FreeBytes(s.dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch held := s.held[user]; {
	case err != nil:
		return err
	case size < 0 || size > events.MaxFileBytes:
		return events.Refuse(events.TooLarge, "a file must have a stated size of at most %d GiB", events.MaxFileBytes>>30)
	case held.bytes+size > maxUserBytes || held.files >= maxUserFiles:
		return events.Refuse(events.TooLarge, "the jobs of %s would hold over %d GiB or %d files; read large data from shared storage", user, maxUserBytes>>30, maxUserFiles)
	case uint64(s.arriving+size+spareBytes) > free:
		return events.Refuse(events.TooLarge, "a controller's disk has no room for %d bytes more", size)
	}
	s.count(user, size, 1)
	s.arriving += size
	return nil
}

func (s *Store) receive(key events.FileKey, size int64, content io.Reader) (*renameio.PendingFile, error) {
	if err := os.MkdirAll(filepath.Dir(s.path(key)), 0o700); err != nil {
		return nil, err
	}
	pending, err := renameio.NewPendingFile(s.path(key), renameio.WithTempDir(filepath.Join(s.dir, partialDir)))
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(pending, digest), content, size); err != nil {
		return pending, err
	}
	if hex.EncodeToString(digest.Sum(nil)) != key.Hash {
		return pending, events.Refuse(events.Invalid, "the file does not match its hash; did it change while it was read?")
	}
	return pending, pending.Sync()
}

// Sweep deletes the files that are not to be kept and last arrived before a time.
func (s *Store) Sweep(keep []events.FileKey, before time.Time) error {
	needed := map[events.FileKey]bool{}
	for _, key := range keep {
		needed[key] = true
	}
	return s.walk(func(key events.FileKey, _ fs.FileInfo) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		info, err := os.Stat(s.path(key)) // afresh, since it may have been renewed
		if err != nil || needed[key] || !info.ModTime().Before(before) {
			return err
		}
		s.count(key.User, -info.Size(), -1)
		return os.Remove(s.path(key))
	})
}

func (s *Store) walk(visit func(events.FileKey, fs.FileInfo) error) error {
	paths, err := fs.Glob(os.DirFS(s.dir), "[^.]*/*")
	for _, path := range paths {
		info, failed := os.Stat(filepath.Join(s.dir, path))
		if failed == nil {
			failed = visit(events.FileKey{User: filepath.Dir(path), Hash: filepath.Base(path)}, info)
		}
		err = errors.Join(err, failed)
	}
	return err
}
