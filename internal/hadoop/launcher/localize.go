package launcher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	maxResources = 10_000
	maxFetching  = 4 // resources at once
)

// localize links each local resource into the working directory, from a cache.
func (c *container) localize(ctx context.Context) error {
	resources := c.launch.GetLocalResources()
	if len(resources) > maxResources {
		return fmt.Errorf("it has %d local resources, above the limit of %d", len(resources), maxResources)
	}
	users := cache{dir: c.CacheDir, pins: c.private}
	apps := cache{dir: filepath.Join(c.AppDir, "filecache"), pins: c.private}
	sources := &sources{user: c.User}
	targets := make([]string, len(resources))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxFetching)
	for i, named := range resources {
		group.Go(func() error {
			resource, cache := named.GetValue(), users
			if resource.GetVisibility() == pb.Visibility_APPLICATION {
				cache = apps
			}
			// Programs go by the suffix of a file's real name, so it keeps its source's.
			name := path.Base(path.Join("/resource", path.Clean("/"+resource.GetUrl().GetFile())))
			dir, err := cache.get(keyOf(resource), func(dir string) error { return fetch(ctx, sources, resource, filepath.Join(dir, name)) })
			if targets[i] = filepath.Join(dir, name); err != nil {
				return fmt.Errorf("cannot localize %.300s: %w", describe(resource.GetUrl()), err)
			}
			return nil
		})
	}
	err := group.Wait()
	if failed := users.trim(c.CacheSize); failed != nil {
		fmt.Fprintln(os.Stderr, "weft: trimming the cache:", failed)
	}
	if err != nil {
		return err
	}
	return linkAll(resources, targets)
}

func keyOf(r *pb.LocalResource) string {
	return fmt.Sprintf("%q %d %v %q", describe(r.GetUrl()), r.GetTimestamp(), r.GetType(), r.GetPattern())
}

func linkAll(resources []*pb.NamedLocalResource, targets []string) error {
	root, err := os.OpenRoot(".") // no name may climb out, even through an earlier link
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // it has nothing to flush
	for i, resource := range resources {
		if err := link(root, resource.GetKey(), targets[i]); err != nil {
			return fmt.Errorf("cannot link the local resource %.200q: %w", resource.GetKey(), err)
		}
	}
	return nil
}

func link(root *os.Root, name, target string) error {
	if !filepath.IsLocal(name) {
		return errors.New("its name must be a path inside the working directory")
	}
	if path.Base(name) == "*" {
		return linkEach(root, target)
	}
	if err := root.MkdirAll(path.Dir(name), privateDir); err != nil {
		return err
	}
	return root.Symlink(target, name)
}

// linkEach links everything in a directory whose name is still free, which is how MapReduce ships -libjars.
func linkEach(root *os.Root, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err := root.Symlink(filepath.Join(dir, entry.Name()), entry.Name()); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return err
}
