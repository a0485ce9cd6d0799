package shipping

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/weft/weft/events"
)

const (
	// maxZipIndexBytes bounds a zip file's list of members, which is read into memory whole.
	maxZipIndexBytes = 64 << 20
	// maxTarBytes bounds padding and headers, which count as no member's size.
	maxTarBytes = MaxUnpackedBytes + MaxMembers*(8<<10)
)

var suffixes = map[string]events.Archive{".tar": events.Tar, ".tar.gz": events.TarGz, ".tgz": events.TarGz, ".zip": events.Zip}

// cutSuffix returns no format for a name that is not an archive's.
func cutSuffix(name string) (stem string, format events.Archive) {
	for suffix, format := range suffixes {
		if cut := len(name) - len(suffix); cut > 0 && strings.EqualFold(name[cut:], suffix) {
			return name[:cut], format
		}
	}
	return name, ""
}

// readArchive visits each member that keeps the rules, and stops at the first that does not.
func readArchive(ctx context.Context, content *io.SectionReader, format events.Archive, visit func(*member) error) error {
	tree := newTree()
	return readMembers(ctx, content, format, tree, func(m *member) error {
		if err := tree.add(m); err != nil {
			return err
		}
		return visit(m)
	})
}

// readMembers gives each member to admit, which adds to the tree those that it takes.
func readMembers(ctx context.Context, content *io.SectionReader, format events.Archive, tree *tree, admit func(*member) error) error {
	source := &limitedSource{ctx: ctx, content: content}
	var err error
	if format == events.Zip {
		err = readZip(source, admit)
	} else {
		err = readTar(io.NewSectionReader(source, 0, content.Size()), format == events.TarGz, admit)
	}
	_, refused := errors.AsType[*events.Refusal](err)
	_, local := errors.AsType[*fs.PathError](err)
	_, localLink := errors.AsType[*os.LinkError](err)
	switch {
	case err == nil:
		return tree.checkLinks()
	case ctx.Err() != nil:
		return ctx.Err()
	case refused || local || localLink:
		return err
	}
	return invalid("it cannot be read as a %s archive: %v", format, err)
}

// checkArchive reads all of an archive, so that its checksums are checked too.
func checkArchive(ctx context.Context, content *io.SectionReader, format events.Archive) error {
	return readArchive(ctx, content, format, func(m *member) (err error) {
		if m.kind == regular {
			_, err = io.Copy(io.Discard, m.content)
		}
		return err
	})
}

// limitedSource ends a long read with its context, or when a budget is spent.
type limitedSource struct {
	ctx     context.Context
	content *io.SectionReader
	budget  *int // of a zip file's index, while that is read
}

func (s *limitedSource) ReadAt(buffer []byte, offset int64) (int, error) {
	if s.budget != nil {
		if *s.budget -= len(buffer); *s.budget < 0 {
			return 0, events.Refuse(events.TooLarge, "its list of members is above the limit of %d MiB", maxZipIndexBytes>>20)
		}
	}
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.content.ReadAt(buffer, offset)
}

var tarKinds = map[byte]kind{
	tar.TypeDir: directory, tar.TypeReg: regular, tar.TypeGNUSparse: regular, tar.TypeSymlink: symlink, tar.TypeLink: hardLink,
}

func readTar(stream io.Reader, compressed bool, visit func(*member) error) (err error) {
	if stream = bufio.NewReaderSize(stream, 64<<10); compressed {
		if stream, err = gzip.NewReader(stream); err != nil {
			return err
		}
	}
	stream = io.LimitReader(stream, maxTarBytes)
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last
			return err
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader: // a comment, as git archive writes
			continue
		}
		if err := visit(&member{
			kind: tarKinds[header.Typeflag], path: header.Name, target: header.Linkname,
			size: header.Size, executable: header.Mode&0o111 != 0, modified: header.ModTime, content: archive,
		}); err != nil {
			return err
		}
	}
}

var modeKinds = map[fs.FileMode]kind{fs.ModeDir: directory, 0: regular, fs.ModeSymlink: symlink}

func readZip(source *limitedSource, visit func(*member) error) error {
	source.budget = new(maxZipIndexBytes)
	archive, err := zip.NewReader(source, source.content.Size())
	if source.budget = nil; err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := visitZipped(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipped(file *zip.File, visit func(*member) error) error {
	const encrypted = 1
	if file.Flags&encrypted != 0 {
		return invalid("%.200q is encrypted", file.Name)
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }() // it was only read
	m := &member{
		kind: modeKinds[file.Mode().Type()], path: strings.ReplaceAll(file.Name, `\`, "/"), // as some tools on Windows write it
		size: int64(file.UncompressedSize64), executable: file.Mode()&0o111 != 0, modified: file.Modified, content: content,
	}
	if strings.HasSuffix(m.path, "/") {
		m.kind = directory
	}
	if m.kind == symlink {
		target, err := io.ReadAll(io.LimitReader(content, MaxPathBytes+1))
		if err != nil {
			return err
		}
		m.target = string(target)
	}
	return visit(m)
}
