// Package backup writes and reads backups. One is a zip file of:
//
//	manifest.json    what it is of, and the digest of the state
//	authority.json   the cluster's certificate authority, with its key
//	state            a snapshot
//	files/USER/HASH  each file that a job may yet need
//	history/NAME     the files of the controller's history, if they were asked for
package backup

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// Version is the format of a backup.
const Version = 1

const (
	manifestName  = "manifest.json"
	authorityName = "authority.json"
	stateName     = "state"
	maxJSONBytes  = 64 << 20
)

type manifest struct {
	Version int              `json:"version"`
	Taken   int64            `json:"taken"` // Unix milliseconds
	State   string           `json:"state_sha256"`
	Files   []events.FileKey `json:"files"`
}

// Contents is what a backup holds.
type Contents struct {
	Taken     events.WallTime
	Authority transport.Credential // with no certificate of its own
	State     *state.State
	Files     []events.FileKey
	History   fs.FS // or nil
}

func fileName(key events.FileKey) string { return path.Join("files", key.User, key.Hash) }

// Write writes a backup.
func Write(w io.Writer, c Contents, open func(events.FileKey) (io.ReadCloser, error)) (err error) {
	archive := zip.NewWriter(w)
	add := func(name string, method uint16, write func(io.Writer) error) {
		if err == nil {
			if w, err = archive.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: c.Taken.Time()}); err == nil {
				err = write(w)
			}
		}
	}
	addJSON := func(name string, value any) {
		add(name, zip.Deflate, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
	}
	digest := sha256.New()
	add(stateName, zip.Deflate, func(w io.Writer) error { return c.State.WriteSnapshot(io.MultiWriter(w, digest)) })
	for _, key := range c.Files {
		add(fileName(key), zip.Store, func(w io.Writer) error {
			return use(func() (io.ReadCloser, error) { return open(key) }, func(r io.Reader) error {
				_, err := io.Copy(w, r)
				return err
			})
		})
	}
	if err == nil && c.History != nil {
		err = addHistory(archive, c.History)
	}
	addJSON(authorityName, transport.Credential{Route: c.Authority.Route, Authority: c.Authority.Authority, AuthorityKey: c.Authority.AuthorityKey})
	addJSON(manifestName, manifest{Version, int64(c.Taken), hex.EncodeToString(digest.Sum(nil)), c.Files})
	if err != nil {
		return err
	}
	return archive.Close()
}

func use[R io.ReadCloser](open func() (R, error), read func(io.Reader) error) error {
	r, err := open()
	if err != nil {
		return err
	}
	return errors.Join(read(r), r.Close())
}

// Backup is an open backup that has passed every check.
type Backup struct {
	Contents
	*zip.ReadCloser
}

// Open reads a backup through, and checks its digests and the state's books.
func Open(path string) (*Backup, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	b := &Backup{ReadCloser: archive}
	if err == nil {
		if err = b.load(); err != nil {
			err = errors.Join(err, archive.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole backup: %w", path, err)
	}
	return b, nil
}

func (b *Backup) load() error {
	var m manifest
	if err := b.readJSON(manifestName, &m); err != nil {
		return err
	}
	if m.Version != Version {
		return fmt.Errorf("it has format version %d; this release reads version %d", m.Version, Version)
	}
	b.Taken, b.Files = events.WallTime(m.Taken), m.Files
	err := cmp.Or(b.readJSON(authorityName, &b.Authority), b.verify(stateName, m.State), b.loadHistory())
	for _, key := range m.Files {
		err = cmp.Or(err, key.Check(), b.verify(fileName(key), key.Hash))
	}
	if err != nil {
		return err
	}
	if _, err := b.Authority.Issuer(); err != nil {
		return err
	}
	return b.read(stateName, func(r io.Reader) (err error) {
		if b.State, err = state.ReadSnapshot(r); err != nil {
			return err
		}
		return b.State.Check()
	})
}

func (b *Backup) read(name string, read func(io.Reader) error) error {
	if err := use(func() (fs.File, error) { return b.Open(name) }, read); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (b *Backup) readJSON(name string, into any) error {
	return b.read(name, func(r io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(r, maxJSONBytes)) // to the end, where zip checks its sum
		return cmp.Or(err, json.Unmarshal(data, into))
	})
}

func (b *Backup) verify(name, want string) error {
	return b.read(name, func(r io.Reader) error {
		digest := sha256.New()
		if _, err := io.Copy(digest, r); err != nil || hex.EncodeToString(digest.Sum(nil)) == want {
			return err
		}
		return errors.New("it does not match its digest")
	})
}

// CopyFiles passes on each shipped file.
func (b *Backup) CopyFiles(put func(key events.FileKey, size int64, content io.Reader) error) error {
	for _, key := range b.Files {
		info, err := fs.Stat(b.ReadCloser, fileName(key))
		if err == nil {
			err = b.read(fileName(key), func(r io.Reader) error { return put(key, info.Size(), r) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
