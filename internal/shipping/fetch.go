package shipping

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/weft/weft/events"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
	// maxMismatches is above one because another copy may be sound.
	maxMismatches = 3
)

// Fetch opens the content that a user has stored under a hash, and gives up
// when ctx ends. A refusal with events.NotFound, Forbidden or Invalid is final.
// After any other error, from it or from its reader, it is called again.
type Fetch func(ctx context.Context, user, hash string) (io.ReadCloser, error)

var errMismatch = invalid("what was fetched does not have the size and hash that the job gave")

// passing is an error of the source that may not last.
type passing struct{ error }

func fromSource(err error) error {
	if err == nil || errors.Is(err, events.NotFound) || errors.Is(err, events.Forbidden) || errors.Is(err, events.Invalid) {
		return err
	}
	return passing{err}
}

// obtain fills in an entry's content, however long its source is away.
func (c *Cache) obtain(ctx context.Context, e *entry, file events.File) error {
	if err := os.Mkdir(e.dir, privateDir); err != nil {
		return err
	}
	mismatches := 0
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := c.try(ctx, e, file)
		_, again := errors.AsType[passing](err)
		if errors.Is(err, errMismatch) {
			mismatches++
			again = mismatches < maxMismatches
		}
		if !again || ctx.Err() != nil {
			return err
		}
		slog.Warn("fetching a file again", "name", file.Name, "hash", file.Hash, "error", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

func (c *Cache) try(ctx context.Context, e *entry, file events.File) (err error) {
	if err := c.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.fetching.Release(1)
	download, err := os.OpenFile(e.path(downloadName), os.O_RDWR|os.O_CREATE|os.O_TRUNC, privateFile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, download.Close()) }()
	if err := c.download(ctx, e.key.User, file, download); err != nil {
		return err
	}
	if file.Archive == "" {
		return errors.Join(freeze(download, file.Executable, fixedTime), os.Rename(download.Name(), e.path(contentName)))
	}
	return errors.Join(unpack(ctx, io.NewSectionReader(download, 0, file.Size), file.Archive, e.path(contentName)), os.Remove(download.Name()))
}

func (c *Cache) download(ctx context.Context, user string, file events.File, to io.Writer) error {
	source, err := c.fetch(ctx, user, file.Hash)
	if err != nil {
		return fromSource(err)
	}
	defer func() { _ = source.Close() }() // it was only read
	digest := sha256.New()
	disk := &watchedWriter{to: to}
	size, err := io.Copy(io.MultiWriter(disk, digest), io.LimitReader(source, file.Size+1))
	switch {
	case disk.err != nil:
		return disk.err
	case err != nil:
		return fromSource(err)
	case size != file.Size || hex.EncodeToString(digest.Sum(nil)) != file.Hash:
		return errMismatch
	}
	return nil
}

// watchedWriter tells a copy's failure to write from its failure to read.
type watchedWriter struct {
	to  io.Writer
	err error
}

func (w *watchedWriter) Write(data []byte) (n int, _ error) {
	n, w.err = w.to.Write(data)
	return n, w.err
}
