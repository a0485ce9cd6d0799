package nodemanager

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/shuffle"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/internal/supervisor"
)

const (
	privateDir    = 0o700
	searchOnlyDir = 0o711
	privateFile   = 0o600
	// maxListed bounds one question to the leader.
	maxListed = 10_000
	// After maxRemovals, what resists is left for the next agent to try.
	maxRemovals = 5
)

// app is an application that has had a container here. Its paths are relative.
type app struct {
	id   yarn.Attempt // of which the number means nothing
	user string
	uid  int
	key  []byte // for the shuffle

	removals int // that have failed
}

func (a app) userDir() string  { return filepath.Join("usercache", a.user) }
func (a app) cacheDir() string { return filepath.Join(a.userDir(), "filecache") }
func (a app) dir() string      { return filepath.Join(a.userDir(), "appcache", a.id.AppName()) }
func (a app) keyFile() string  { return a.dir() + ".shuffle" }

// apps keeps applications' directories, which are also its record of them.
type apps struct {
	root string

	mu      sync.Mutex
	present map[events.AppID]app
}

func openApps(root string) (*apps, error) {
	s := &apps{root: root, present: map[events.AppID]app{}}
	if err := s.makeDir(".", searchOnlyDir, nil); err != nil {
		return nil, err
	}
	dirs, err := fs.Glob(os.DirFS(root), "usercache/*/appcache/*")
	for _, dir := range dirs {
		id, notOne := yarn.ParseApp(filepath.Base(dir))
		if info, gone := os.Lstat(s.path(dir)); notOne == nil && gone == nil {
			a := app{id: id, user: strings.Split(dir, "/")[1], uid: int(info.Sys().(*syscall.Stat_t).Uid)}
			a.key, _ = os.ReadFile(s.path(a.keyFile())) // only MapReduce has one
			s.present[id.App] = a
		}
	}
	return s, err
}

func (s *apps) path(relative string) string { return filepath.Join(s.root, relative) }

// add makes an application's directories if need be, and keeps its key if one is given.
func (s *apps) add(id yarn.Attempt, user string, account *supervisor.Account, key []byte) (app, error) {
	if !filepath.IsLocal(user) || user == "." || strings.Contains(user, "/") {
		return app{}, fmt.Errorf("the user name %q cannot name a directory", user)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a := app{id: id, user: user, uid: os.Geteuid()}
	if account != nil {
		a.uid = int(account.UID)
	}
	if old := s.present[id.App]; old.user == user {
		a.key = old.key
	}
	s.present[id.App] = a // first, so that whatever is made is also deleted
	err := cmp.Or(
		s.makeDir(filepath.Dir(a.userDir()), searchOnlyDir, nil), s.makeDir(a.userDir(), searchOnlyDir, nil), s.makeDir(filepath.Dir(a.dir()), searchOnlyDir, nil),
		s.makeDir(a.cacheDir(), privateDir, account), s.makeDir(a.dir(), privateDir, account))
	if err == nil && len(key) > 0 && !bytes.Equal(key, a.key) {
		if err = renameio.WriteFile(s.path(a.keyFile()), key, privateFile); err == nil {
			a.key = key
			s.present[id.App] = a
		}
	}
	return a, err
}

// makeDir is safe for root to do, since the parent is never a user's.
func (s *apps) makeDir(relative string, mode fs.FileMode, owner *supervisor.Account) error {
	path := s.path(relative)
	if err := cmp.Or(os.MkdirAll(path, mode), os.Chmod(path, mode)); err != nil || owner == nil {
		return err
	}
	return os.Lchown(path, int(owner.UID), int(owner.GID))
}

func (s *apps) list() []events.AppID {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := slices.Collect(maps.Keys(s.present))
	return ids[:min(len(ids), maxListed)]
}

func (s *apps) get(id events.AppID) (app, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, found := s.present[id]
	return a, found
}

// job finds the map outputs of a MapReduce job.
func (s *apps) job(name string) (shuffle.Job, bool) {
	id, err := yarn.ParseApp(strings.Replace(name, "job_", "application_", 1))
	a, _ := s.get(id.App)
	if err != nil || len(a.key) == 0 || a.id.JobName() != name {
		return shuffle.Job{}, false
	}
	return shuffle.Job{Key: a.key, Root: s.root, Dir: a.dir(), UID: a.uid}, true
}

// remove deletes what an application has here. After a failure it stays listed
// for a few more tries, since a stale container may still have been writing.
func (s *apps) remove(id events.AppID) error {
	a, found := s.get(id)
	if !found {
		return nil
	}
	err := cmp.Or(os.RemoveAll(s.path(a.keyFile())), supervisor.RemoveTree(s.path(a.dir())))
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.key, a.removals = nil, a.removals+1; err != nil && a.removals < maxRemovals {
		s.present[id] = a
	} else {
		delete(s.present, id)
	}
	return err
}
