package shipping

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/weft/weft/events"
)

// depot is a cache and the source behind it.
type depot struct {
	*Cache
	t       *testing.T
	stored  map[string][]byte
	fetches atomic.Int32
	before  func(ctx context.Context) (io.Reader, error) // if it returns either, that is the answer
}

func newDepot(t *testing.T, limit int64) *depot {
	d := &depot{t: t, stored: map[string][]byte{}, before: func(context.Context) (io.Reader, error) { return nil, nil }}
	d.Cache = must(OpenCache(t.TempDir(), limit, d.open))
	return d
}

func (d *depot) open(ctx context.Context, _, hash string) (io.ReadCloser, error) {
	d.fetches.Add(1)
	if reader, err := d.before(ctx); reader != nil || err != nil {
		return io.NopCloser(reader), err
	}
	data, found := d.stored[hash]
	if !found {
		return nil, events.Refuse(events.NotFound, "it is gone")
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (d *depot) store(name string, format events.Archive, data []byte) events.File {
	hash := fmt.Sprintf("%x", sha256.Sum256(data))
	d.stored[hash] = data
	return events.File{Name: name, Hash: hash, Size: int64(len(data)), Archive: format}
}

func (d *depot) text(name string) events.File { return d.store(name, "", []byte(name)) }

func (d *depot) place(files ...events.File) (string, error) {
	dir := d.t.TempDir()
	return dir, d.Place(d.t.Context(), "ann", files, dir, nil)
}

func (d *depot) expect(fetches int32, entries int) {
	d.t.Helper()
	if gotFetches, found := d.fetches.Load(), must(os.ReadDir(d.dir)); gotFetches != fetches || len(found) != entries {
		d.t.Fatalf("there were %d fetches and are %d entries, not %d and %d", gotFetches, len(found), fetches, entries)
	}
}

// hold makes fetches wait until the channel is closed.
func (d *depot) hold() chan struct{} {
	gate := make(chan struct{})
	d.before = func(ctx context.Context) (io.Reader, error) {
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return nil, ctx.Err()
	}
	return gate
}

func TestManyContainersShareOneFetchEvenIfItIsTooLargeToKeep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, 1)
		archive, gate := d.store("env", events.Zip, archiveOf(events.Zip, file("lib/a"), link("l", "lib"))), d.hold()
		dirs := make([]string, 20)
		var placing sync.WaitGroup
		for i := range dirs {
			placing.Go(func() { dirs[i] = must(d.place(archive)) })
		}
		synctest.Wait()
		close(gate)
		placing.Wait()
		d.expect(1, 0)
		for _, dir := range dirs {
			expectListing(t, dir, "env/l -> lib", "env/lib/a -r--r--r-- text of lib/a")
		}
	})
}

func TestUsersAndModesShareNothing(t *testing.T) {
	d := newDepot(t, 1<<20)
	plain := d.text("a")
	program := plain
	program.Name, program.Executable = "b", true
	expectListing(t, must(d.place(plain, program)), "a -r--r--r-- a", "b -r-xr-xr-x a")
	check(d.Place(t.Context(), "bob", []events.File{plain}, t.TempDir(), nil))
	d.expect(3, 3)
}

func TestTheLeastRecentlyUsedGoesFirstEvenAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, 3*blockSize)
		use := func(names string) {
			for name := range strings.SplitSeq(names, "") {
				time.Sleep(time.Second)
				must(d.place(d.text(name)))
			}
		}
		use("abcadca")
		d.expect(4, 3)
		write(d.dir, "partial/"+downloadName, "half", privateFile)
		d.Cache = must(OpenCache(d.dir, 2*blockSize, d.open))
		use("ac")
		d.expect(4, 2)
	})
}

func TestAChangedFileIsFetchedAgain(t *testing.T) {
	d := newDepot(t, 1<<20)
	archive := d.store("d", events.Tar, archiveOf(events.Tar, item{"f", "good", 0o644}))
	dir := must(d.place(archive))
	for i, change := range []func(path string) error{
		func(path string) error { return os.Chmod(path, 0o555) },
		func(path string) error {
			return errors.Join(os.Chmod(path, 0o644), os.WriteFile(path, []byte("evil"), 0), os.Chmod(path, 0o444))
		},
		func(string) error { return os.RemoveAll(must(filepath.Glob(d.dir + "/*"))[0]) },
	} {
		check(change(filepath.Join(dir, "d", "f")))
		dir = must(d.place(archive))
		expectListing(t, dir, "d/f -r--r--r-- good")
		d.expect(int32(i+2), 1)
	}
}

func TestAFetchLastsAsLongAsSomeoneWantsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, 1<<20)
		wanted, unwanted, gate := d.text("wanted"), d.text("unwanted"), d.hold()
		ctx, cancel := context.WithCancel(t.Context())
		leaver, stayer := make(chan error), make(chan string)
		go func() { leaver <- d.Place(ctx, "ann", []events.File{wanted, unwanted}, t.TempDir(), nil) }()
		synctest.Wait()
		go func() { stayer <- must(d.place(wanted)) }()
		synctest.Wait()
		cancel()
		if err := <-leaver; !errors.Is(err, context.Canceled) {
			t.Fatalf("leaving gives %v", err)
		}
		d.expect(2, 1)
		close(gate)
		expectListing(t, <-stayer, "wanted -r--r--r-- wanted")
	})
}

func TestAnOutageIsOutlasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, 1<<20)
		d.before = func(context.Context) (io.Reader, error) {
			switch n := d.fetches.Load(); {
			case n < 50:
				return nil, events.Refuse(events.Unavailable, "nobody answers")
			case n == 50:
				return io.MultiReader(strings.NewReader("fi"), iotest.ErrReader(io.ErrUnexpectedEOF)), nil
			case n == 51:
				return strings.NewReader("damaged"), nil
			}
			return nil, nil
		}
		expectListing(t, must(d.place(d.text("file"))), "file -r--r--r-- file")
		d.expect(52, 1)
	})
}

func TestOnlyTheJobsFaultsAreRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, 1<<20)
		gone, swapped, climbing := d.text("gone"), d.text("swapped"), d.text("name")
		delete(d.stored, gone.Hash)
		d.stored[swapped.Hash], climbing.Name = []byte("another"), "../name"
		for want, file := range map[string]events.File{
			`"gone": it is gone`: gone, "size and hash": swapped, "plain name": climbing,
			"climbs out": d.store("bad", events.Tar, archiveOf(events.Tar, file("ok"), file("../x"))),
		} {
			_, err := d.place(file)
			if _, refused := errors.AsType[*events.Refusal](err); !refused || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, not %q", file.Name, err, want)
			}
		}
		d.expect(2+maxMismatches, 0)
		check(os.Remove(d.dir))
		write(filepath.Dir(d.dir), filepath.Base(d.dir), "in the way", privateFile)
		_, err := d.place(d.text("sound"))
		if _, refused := errors.AsType[*events.Refusal](err); err == nil || refused {
			t.Errorf("a broken disk gives %v", err)
		}
	})
}
