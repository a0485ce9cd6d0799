package shipping

import (
	"context"
	"io"
	"os"
	"path"

	"github.com/weft/weft/events"
)

// FormatOf returns the format that a file's suffix stands for, if any.
func FormatOf(name string) events.Archive {
	_, format := cutSuffix(name)
	return format
}

// Extract unpacks the wanted members of an archive into a new directory. It keeps
// the rules, but for two things that archives made by Java need: a file replaces
// an earlier one of its name, and every file is executable.
func Extract(ctx context.Context, archive string, format events.Archive, dir string, wanted func(path string) bool) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	tree := newTree()
	return inNewDir(dir, func(root *os.Root) error {
		return readMembers(ctx, io.NewSectionReader(file, 0, info.Size()), format, tree, func(m *member) error {
			if !wanted(m.path) {
				return nil
			}
			if name := path.Clean(m.path); m.kind == regular && tree.dropFile(name) {
				if err := root.Remove(name); err != nil {
					return err
				}
			}
			if err := tree.add(m); err != nil {
				return err
			}
			m.executable = true
			return writeMember(root, m)
		})
	})
}
