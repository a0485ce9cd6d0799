package shipping

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weft/weft/events"
)

const (
	maxFetching = 8 // files at once
	maxLinking  = 4 // directories at once
)

// Cache keeps what a node has fetched, for each user apart. Past its limit it
// deletes what was used least recently, but nothing that is being placed.
type Cache struct {
	dir               string
	limit             int64
	fetch             Fetch
	fetching, linking *semaphore.Weighted

	mu      sync.Mutex
	entries map[key]*entry
	idle    list.List // of the entries without users, least recently used first
	size    int64     // of entries
}

// OpenCache takes over a directory, with what an earlier Cache left whole in it.
func OpenCache(dir string, limit int64, fetch Fetch) (*Cache, error) {
	if err := errors.Join(os.MkdirAll(dir, privateDir), os.Chmod(dir, privateDir)); err != nil {
		return nil, err
	}
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{
		dir: dir, limit: limit, fetch: fetch, entries: map[key]*entry{},
		fetching: semaphore.NewWeighted(maxFetching), linking: semaphore.NewWeighted(maxLinking),
	}
	var paths []string
	used := map[string]time.Time{}
	for _, item := range found {
		path := filepath.Join(dir, item.Name())
		if info, err := os.Stat(filepath.Join(path, recordName)); err == nil {
			used[path] = info.ModTime()
		}
		paths = append(paths, path)
	}
	slices.SortFunc(paths, func(a, b string) int { return used[b].Compare(used[a]) })
	for _, path := range paths {
		if e := loadEntry(path); e != nil && c.entries[e.key] == nil {
			c.entries[e.key], c.size, e.idle = e, c.size+e.size, c.idle.PushFront(e)
		} else {
			remove(path)
		}
	}
	c.trim()
	return c, nil
}

// acquire returns a file's entry, which may still be being fetched. It stays until release.
func (c *Cache) acquire(user string, file events.File) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := key{user, file.Hash, file.Size, file.Archive, file.Executable}
	e := c.entries[key]
	if e == nil {
		e = newEntry(c.dir, key)
		c.entries[key] = e
		c.resize(e, file.Size)
		var ctx context.Context
		ctx, e.cancel = context.WithCancel(context.Background()) // it serves all its users, not just the first
		go c.fill(ctx, e, file)
	}
	if e.users++; e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
	return e
}

func (c *Cache) fill(ctx context.Context, e *entry, file events.File) {
	defer close(e.done)
	defer e.cancel()
	c.trim()
	var size int64
	if e.err = c.obtain(ctx, e, file); e.err == nil {
		size, e.err = e.save(ctx)
	}
	if e.err != nil {
		c.discard(e)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resize(e, size)
}

// release cancels the fetch of an entry that nobody wants any more.
func (c *Cache) release(e *entry) {
	now := time.Now()
	_ = os.Chtimes(e.path(recordName), now, now) // it only orders eviction after a restart
	c.mu.Lock()
	e.users--
	unwanted := e.users == 0 && (!c.lists(e) || !e.usable())
	if unwanted {
		c.unlist(e)
	} else if e.users == 0 {
		e.idle = c.idle.PushBack(e)
	}
	c.mu.Unlock()
	if unwanted {
		e.cancel()
		<-e.done
		remove(e.dir)
	}
	c.trim()
}

// discard has the next user fetch afresh. The last of the present ones deletes the entry.
func (c *Cache) discard(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(e)
}

func (c *Cache) trim() {
	var victims []*entry
	c.mu.Lock()
	for c.size > c.limit && c.idle.Len() > 0 {
		e := c.idle.Remove(c.idle.Front()).(*entry)
		c.unlist(e)
		victims = append(victims, e)
	}
	c.mu.Unlock()
	for _, e := range victims {
		remove(e.dir)
	}
}

// The callers of lists, unlist and resize hold the lock.

func (c *Cache) lists(e *entry) bool { return c.entries[e.key] == e }

func (c *Cache) unlist(e *entry) {
	if c.lists(e) {
		c.resize(e, 0)
		delete(c.entries, e.key)
	}
}

func (c *Cache) resize(e *entry, size int64) {
	if c.lists(e) {
		c.size, e.size = c.size-e.size+size, size
	}
}

func remove(dir string) {
	if err := os.RemoveAll(dir); err != nil {
		slog.Warn("deleting cached files", "error", err)
	}
}
