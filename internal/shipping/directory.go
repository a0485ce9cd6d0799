package shipping

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// packDirectory returns a nameless file with a directory as a tar.gz archive.
// It records no owners or times, so the same tree gives the same bytes.
func packDirectory(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.CreateTemp("", "weft-")
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(os.Remove(file.Name()), writeDirectory(ctx, dir, file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func writeDirectory(ctx context.Context, dir string, to io.Writer) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	archive, tree := tar.NewWriter(compressed), newTree()
	err := walk(ctx, dir+string(filepath.Separator), func(source string, m *member, _ fs.FileInfo) error {
		if err := tree.add(m); err != nil { // so that a huge directory is refused early
			return err
		}
		return packMember(ctx, archive, source, m)
	})
	return cmp.Or(err, archive.Close(), compressed.Close(), buffered.Flush())
}

var tarTypes = map[kind]byte{directory: tar.TypeDir, regular: tar.TypeReg, symlink: tar.TypeSymlink}

func packMember(ctx context.Context, archive *tar.Writer, source string, m *member) error {
	header := &tar.Header{Typeflag: tarTypes[m.kind], Name: m.path, Linkname: m.target, Size: m.size, Mode: 0o644, ModTime: fixedTime}
	if m.executable || m.kind == directory {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil || m.kind != regular {
		return err
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(archive, interruptible{ctx, file}, m.size); errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s shrank while it was read", source)
	}
	return errors.Join(err, file.Close())
}

// walk visits top and all beneath it in order of name, as members without
// content. It follows no link, unless top is one and ends in a slash.
func walk(ctx context.Context, top string, visit func(source string, m *member, info fs.FileInfo) error) error {
	return filepath.Walk(top, func(source string, info fs.FileInfo, err error) error {
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		relative, err := filepath.Rel(top, source)
		m := &member{kind: modeKinds[info.Mode().Type()], path: filepath.ToSlash(relative)}
		if m.kind == regular {
			m.size, m.executable = info.Size(), info.Mode()&0o111 != 0
		} else if m.kind == symlink && err == nil {
			m.target, err = os.Readlink(source)
		}
		if err != nil {
			return err
		}
		return visit(source, m, info)
	})
}
