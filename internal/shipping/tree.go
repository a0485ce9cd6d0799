package shipping

import (
	"io"
	"path"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// Limits on one archive or directory.
const (
	MaxMembers       = 250_000
	MaxUnpackedBytes = 16 << 30
	MaxPathBytes     = 1024 // of a member's path, or a link's target
)

type kind int

const (
	special kind = iota // a device, a pipe or a socket
	directory
	regular
	symlink
	hardLink
)

// member is one thing in an archive.
type member struct {
	kind       kind
	path       string
	target     string // of a link
	size       int64
	executable bool
	modified   time.Time
	content    io.Reader
}

// tree is what an archive's members make so far. It admits only those that can
// be written without passing through a link or replacing anything.
type tree struct {
	root    *node
	links   []*node
	members int
	bytes   int64
}

type node struct {
	kind         kind
	size         int64
	path, target string // of a symbolic link
	parent       *node
	children     map[string]*node
}

func newTree() *tree { return &tree{root: &node{kind: directory}} }

func invalid(format string, args ...any) error { return events.Refuse(events.Invalid, format, args...) }

// add admits a member, and cleans its path.
func (t *tree) add(m *member) (err error) {
	if m.path, err = localPath(m.path); err != nil {
		return err
	}
	switch m.kind {
	case special:
		return invalid("%.200q is a device, pipe or socket; only files, directories and links can be shipped", m.path)
	case symlink:
		if m.target == "" || len(m.target) > MaxPathBytes || strings.ContainsRune(m.target, 0) {
			return invalid("the link %.200q needs a target of 1 to %d bytes, none of them NUL", m.path, MaxPathBytes)
		}
	case hardLink:
		original := t.find(path.Clean(m.target))
		if original == nil || original.kind != regular {
			return invalid("%.200q is a hard link to %.200q, which is not an earlier file of the archive", m.path, m.target)
		}
		m.target, m.size = path.Clean(m.target), original.size
	}
	if m.size < 0 || m.size > MaxUnpackedBytes-t.bytes {
		return events.Refuse(events.TooLarge, "it holds more than the limit of %d GiB", MaxUnpackedBytes>>30)
	}
	t.bytes += m.size
	if err := t.insert(m); err != nil {
		return err
	}
	if t.members++; t.members > MaxMembers {
		return errTooManyMembers
	}
	return nil
}

var errTooManyMembers = events.Refuse(events.TooLarge, "it holds more than the limit of %d files, directories and links", MaxMembers)

func localPath(name string) (string, error) {
	clean := path.Clean(name)
	switch {
	case path.IsAbs(clean):
		return "", invalid("%.200q is an absolute path", name)
	case strings.HasPrefix(clean+"/", "../"):
		return "", invalid("%.200q climbs out of the directory", name)
	case len(clean) > MaxPathBytes || strings.ContainsRune(clean, 0):
		return "", invalid("the path %.200q must be at most %d bytes, none of them NUL", name, MaxPathBytes)
	}
	return strings.Clone(clean), nil // it may be a small part of a huge header
}

func (t *tree) find(path string) *node {
	at := t.root
	for name := range strings.SplitSeq(path, "/") {
		if at = at.children[name]; at == nil {
			break
		}
	}
	return at
}

// dropFile makes room for another file of the same name. The first still counts towards the limits.
func (t *tree) dropFile(name string) (found bool) {
	old := t.find(name)
	if found = old != nil && old.kind == regular; found {
		delete(old.parent.children, path.Base(name))
	}
	return found
}

func (t *tree) insert(m *member) error {
	at, created := t.root, 0
	for name := range strings.SplitSeq(m.path, "/") {
		switch {
		case name == ".":
			continue
		case at.kind != directory:
			return invalid("%.200q would be written through a link or a file", m.path)
		case len(name) > events.MaxName:
			return invalid("%.200q has a name of more than %d bytes", m.path, events.MaxName)
		case at.children == nil:
			at.children = map[string]*node{}
		}
		if at.children[name] == nil {
			at.children[name] = &node{kind: directory, parent: at}
			created++
		}
		at = at.children[name]
	}
	if created == 0 && (at.kind != directory || m.kind != directory) {
		return invalid("%.200q is in it twice", m.path)
	}
	t.members += max(created-1, 0) // the directories that it implies
	if at.kind, at.size = m.kind, m.size; m.kind == symlink {
		at.path, at.target = m.path, strings.Clone(m.target)
		t.links = append(t.links, at)
	}
	return nil
}

// checkLinks refuses a relative link that leads out of the whole tree. An
// absolute one, as virtual environments have, says plainly where it goes.
func (t *tree) checkLinks() error {
	for _, link := range t.links {
		if !path.IsAbs(link.target) && !staysInside(link.parent, link.target) {
			return invalid("the link %.200q to %.200q climbs out of the directory", link.path, link.target)
		}
	}
	return nil
}

// staysInside allows ".." only from a real directory, since from another link
// it leads somewhere else than the text suggests.
func staysInside(at *node, target string) bool {
	for name := range strings.SplitSeq(target, "/") {
		switch {
		case name == "" || name == ".":
		case name == "..":
			if at == nil || at.kind != directory || at.parent == nil {
				return false
			}
			at = at.parent
		case at != nil:
			at = at.children[name]
		}
	}
	return true
}
