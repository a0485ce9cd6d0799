package shipping

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/weft/weft/events"
)

// maxRefetches bounds the race against containers that keep changing a file.
const maxRefetches = 5

var errChanged = errors.New("its cached copy was changed, by a container that shares the agent's account")

// Owner is the account that directories are made for.
type Owner struct{ UID, GID int }

// Place puts a user's files in dir, which nobody else may reach meanwhile. Files
// are read-only hard links, so they outlast the cache's own; directories are new
// and belong to owner, if there is one. After an error, dir may hold a part.
func (c *Cache) Place(ctx context.Context, user string, files []events.File, dir string, owner *Owner) error {
	for _, file := range files {
		if err := file.Check(); err != nil {
			return err
		}
	}
	// Holding them all has them fetched side by side, and keeps one from evicting another.
	entries := make([]*entry, len(files))
	for i, file := range files {
		entries[i] = c.acquire(user, file)
	}
	defer func() {
		for _, e := range entries {
			c.release(e)
		}
	}()
	for i, file := range files {
		target := filepath.Join(dir, file.Name)
		err := c.link(ctx, entries[i], target, owner)
		for tries := 0; errors.Is(err, errChanged) && tries < maxRefetches; tries++ {
			slog.Warn("fetching a file again", "name", file.Name, "hash", file.Hash, "error", err)
			c.discard(entries[i])
			fresh := c.acquire(user, file)
			c.release(entries[i])
			entries[i] = fresh
			if err = os.RemoveAll(target); err == nil {
				err = c.link(ctx, fresh, target, owner)
			}
		}
		if err != nil {
			return fmt.Errorf("shipped file %q: %w", file.Name, err)
		}
	}
	return nil
}

func (c *Cache) link(ctx context.Context, e *entry, target string, owner *Owner) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-e.done:
	}
	if e.err != nil {
		return e.err
	}
	if err := c.linking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.linking.Release(1)
	fingerprint, err := e.survey(ctx, func(source string, m *member) error {
		return linkMember(source, filepath.Join(target, m.path), m, owner)
	})
	if errors.Is(err, fs.ErrNotExist) || err == nil && fingerprint != e.fingerprint {
		return errChanged
	}
	return err
}

func linkMember(source, target string, m *member, owner *Owner) (err error) {
	switch m.kind {
	case directory:
		err = os.Mkdir(target, 0o755)
	case symlink:
		err = os.Symlink(m.target, target)
	default:
		return os.Link(source, target) // it stays the agent's, so the owner cannot make it writable
	}
	if err != nil || owner == nil {
		return err
	}
	return os.Lchown(target, owner.UID, owner.GID)
}
