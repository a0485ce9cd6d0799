package shipping

import (
	"container/list"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/weft/weft/events"
)

// An entry is a directory of the cache with these in it.
const (
	downloadName = "download" // while it is being fetched
	contentName  = "content"  // the file, or the unpacked archive
	recordName   = "record"   // written last; its time is that of the entry's last use

	recordVersion = 1
	// blockSize is the least that a file counts for, so that a bound on bytes bounds files too.
	blockSize = 4 << 10
)

// key has the form as well as the hash, since links to a file share its mode.
type key struct {
	User       string
	Hash       string
	Size       int64
	Archive    events.Archive
	Executable bool
}

// record describes an entry's content as it was when it was fetched.
type record struct {
	Version     int
	Boot        string
	Key         key
	Size        int64
	Fingerprint string
}

// Boot tells whether the machine has restarted. Entries are not synced, which
// for a large archive would take minutes, so none is trusted after that.
var Boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, fingerprints still catch most damage
	return string(id)
})

type entry struct {
	key    key
	dir    string
	cancel context.CancelFunc // ends its fetch
	done   chan struct{}      // closed once err and fingerprint are final

	err         error
	fingerprint string

	// These belong to the cache's lock.
	size  int64
	users int
	idle  *list.Element // while it has no users
}

// newEntry names the directory at random, so that it never meets an earlier one of its key.
func newEntry(cacheDir string, key key) *entry {
	return &entry{key: key, dir: filepath.Join(cacheDir, rand.Text()), cancel: func() {}, done: make(chan struct{})}
}

func (e *entry) path(name string) string { return filepath.Join(e.dir, name) }

func (e *entry) usable() bool {
	select {
	case <-e.done:
		return e.err == nil
	default:
		return false
	}
}

// save records the content as it is now, and returns its size.
func (e *entry) save(ctx context.Context) (size int64, err error) {
	if e.fingerprint, err = e.survey(ctx, func(_ string, m *member) error {
		size += max(m.size, blockSize)
		return nil
	}); err != nil {
		return 0, err
	}
	data, err := json.Marshal(record{recordVersion, Boot(), e.key, size, e.fingerprint})
	if err != nil {
		return 0, err
	}
	return size, os.WriteFile(e.path(recordName), data, privateFile)
}

// loadEntry returns nil for a directory that is not a whole entry.
func loadEntry(dir string) *entry {
	var r record
	data, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil || json.Unmarshal(data, &r) != nil || r.Version != recordVersion || r.Boot != Boot() {
		return nil
	}
	e := newEntry("", r.Key)
	e.dir, e.size, e.fingerprint = dir, r.Size, r.Fingerprint
	close(e.done)
	return e
}

// survey visits the content, and returns a digest of all that a write through a link would change.
func (e *entry) survey(ctx context.Context, visit func(source string, m *member) error) (string, error) {
	digest := sha256.New()
	err := walk(ctx, e.path(contentName), func(source string, m *member, info fs.FileInfo) error {
		_, _ = fmt.Fprintf(digest, "%q %q %d %d %d\n", m.path, m.target, m.size, info.Mode(), info.ModTime().UnixNano()) // a hash cannot fail
		return visit(source, m)
	})
	return hex.EncodeToString(digest.Sum(nil)), err
}
