package shipping

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weft/weft/events"
)

// Parcel is a file, a directory or an archive that is checked and ready to upload.
type Parcel struct {
	File   events.File
	source *os.File
}

// Pack makes a parcel of what is at a path. Containers find it under name, or
// if that is empty under its own. An archive arrives unpacked, and by default
// without its suffix, unless name has such a suffix too.
func Pack(ctx context.Context, name, path string) (*Parcel, error) {
	p := new(Parcel)
	err := p.open(ctx, name, path)
	if err == nil {
		if err = p.describe(ctx); err != nil {
			err = errors.Join(err, p.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot ship %s: %w", path, err)
	}
	return p, nil
}

// Content returns the bytes to upload.
func (p *Parcel) Content() *io.SectionReader { return io.NewSectionReader(p.source, 0, p.File.Size) }

// Close releases the content.
func (p *Parcel) Close() error { return p.source.Close() }

func (p *Parcel) open(ctx context.Context, name, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err) // the caller names the path
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	own := filepath.Base(absolute)
	if info.IsDir() {
		p.File = events.File{Name: cmp.Or(name, own), Archive: events.TarGz}
		p.source, err = packDirectory(ctx, path)
		return err
	}
	if !info.Mode().IsRegular() {
		return invalid("it is not a file or a directory")
	}
	stem, format := cutSuffix(own)
	if _, packed := cutSuffix(name); format != "" && packed == "" {
		p.File = events.File{Name: cmp.Or(name, stem), Archive: format}
	} else {
		p.File = events.File{Name: cmp.Or(name, own), Executable: info.Mode()&0o111 != 0}
	}
	p.source, err = os.Open(path)
	return err
}

func (p *Parcel) describe(ctx context.Context) error {
	info, err := p.source.Stat()
	if err != nil {
		return err
	}
	digest := sha256.New()
	p.File.Size, p.File.Hash = info.Size(), hex.EncodeToString(digest.Sum(nil))
	if err := p.File.Check(); err != nil { // before reading what may be far too large
		return err
	}
	if _, err := io.Copy(digest, interruptible{ctx, p.Content()}); err != nil {
		return err
	}
	if p.File.Hash = hex.EncodeToString(digest.Sum(nil)); p.File.Archive == "" {
		return nil
	}
	return checkArchive(ctx, p.Content(), p.File.Archive)
}

// interruptible ends a long copy with its context.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (i interruptible) Read(buffer []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.reader.Read(buffer)
}
