package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/shipping"
)

// fetch copies a resource to target, and unpacks it if its type and suffix call for that.
func fetch(ctx context.Context, sources *sources, resource *pb.LocalResource, target string) error {
	source, err := sources.open(resource.GetUrl())
	if err != nil {
		return err
	}
	from := resource.GetUrl().GetFile()
	info, err := source.Stat(from)
	if err != nil {
		return err
	}
	if err := checkUnchanged(info.ModTime(), resource.GetTimestamp()); err != nil {
		return err
	}
	if err := (&copier{source: source}).copy(ctx, from, target); err != nil {
		return err
	}
	if resource.GetType() == pb.LocalResourceType_FILE || info.IsDir() {
		return nil
	}
	return unpack(ctx, resource, target)
}

func checkUnchanged(modified time.Time, expected int64) error {
	// Some releases of Java 8 see only whole seconds.
	if modified.UnixMilli() == expected || modified.Unix()*1000 == expected {
		return nil
	}
	const layout = "2006-01-02T15:04:05.000Z"
	return fmt.Errorf("it has changed since the job was submitted: its modification time is %s, not %s",
		modified.UTC().Format(layout), time.UnixMilli(expected).UTC().Format(layout))
}

// copier copies one file or directory, within the limits of an archive.
type copier struct {
	source  source
	members int
	bytes   int64
}

func (c *copier) copy(ctx context.Context, from, to string) error {
	info, err := c.source.Stat(from)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	c.members, c.bytes = c.members+1, c.bytes+info.Size()
	switch {
	case c.members > shipping.MaxMembers || c.bytes > shipping.MaxUnpackedBytes:
		return fmt.Errorf("it is above the limit of %d GiB or of %d files", shipping.MaxUnpackedBytes>>30, shipping.MaxMembers)
	case info.IsDir():
		return c.copyDir(ctx, from, to)
	case info.Mode()&fs.ModeType != 0:
		return fmt.Errorf("%s is a device, pipe or socket", from)
	}
	return c.copyFile(from, to, info.Size())
}

func (c *copier) copyDir(ctx context.Context, from, to string) error {
	names, err := c.source.List(from)
	if err := cmp.Or(err, os.Mkdir(to, privateDir)); err != nil {
		return err
	}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%.200q climbs out of %s", name, from)
		}
		if err := c.copy(ctx, path.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyFile(from, to string, size int64) error {
	content, err := c.source.Read(from)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }() // it was only read
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(file, content, size); errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s shrank while it was read", from)
	}
	return errors.Join(err, file.Close())
}

// unpack puts a directory in place of an archive, and leaves any other file as it is.
func unpack(ctx context.Context, resource *pb.LocalResource, target string) error {
	name := filepath.Base(target)
	format, isJar := shipping.FormatOf(name), strings.EqualFold(filepath.Ext(name), ".jar")
	if isJar {
		format = events.Zip
	} else if format == "" {
		return nil
	}
	pattern, partial := "(?s).*", isJar && resource.GetType() == pb.LocalResourceType_PATTERN
	if partial {
		pattern = cmp.Or(resource.GetPattern(), pattern)
	}
	wanted, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return fmt.Errorf("its pattern %.200q is not one that RE2 reads: %w", pattern, err)
	}
	archive := filepath.Join(filepath.Dir(target), "archive")
	if err := os.Rename(target, archive); err != nil {
		return err
	}
	if err := shipping.Extract(ctx, archive, format, target, wanted.MatchString); err != nil {
		return err
	}
	if partial {
		return os.Rename(archive, filepath.Join(target, name))
	}
	return os.Remove(archive)
}
