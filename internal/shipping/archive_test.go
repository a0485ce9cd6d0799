package shipping

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fuzzcap"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// item is a member of an archive that a test makes. Its text is its content or target.
type item struct {
	name, text string
	mode       fs.FileMode
}

const hard = fs.ModeIrregular // stands for a hard link

func file(name string) item         { return item{name, "text of " + name, 0o644} }
func link(name, target string) item { return item{name, target, fs.ModeSymlink} }

func archiveOf(format events.Archive, items ...item) []byte {
	var out bytes.Buffer
	switch format {
	case events.Zip:
		archive := zip.NewWriter(&out)
		for _, it := range items {
			header := &zip.FileHeader{Name: it.name}
			header.SetMode(it.mode)
			must(io.WriteString(must(archive.CreateHeader(header)), it.text))
		}
		check(archive.Close())
	case events.TarGz:
		compressed := gzip.NewWriter(&out)
		must(compressed.Write(archiveOf(events.Tar, items...)))
		check(compressed.Close())
	default:
		archive := tar.NewWriter(&out)
		for _, it := range items {
			header := &tar.Header{Name: it.name, Linkname: it.text, Mode: int64(it.mode.Perm()), Typeflag: map[fs.FileMode]byte{
				0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, hard: tar.TypeLink,
				fs.ModeDevice: tar.TypeBlock, fs.ModeNamedPipe: tar.TypeFifo,
			}[it.mode.Type()]}
			if it.mode&fs.ModeSetuid != 0 {
				header.Mode |= 0o4000
			}
			if it.mode.IsRegular() {
				header.Linkname, header.Size = "", int64(len(it.text))
			}
			check(archive.WriteHeader(header))
			must(io.WriteString(archive, it.text[:header.Size]))
		}
		check(archive.Close())
	}
	return out.Bytes()
}

var formats = []events.Archive{events.Tar, events.TarGz, events.Zip}

// bothEnds checks an archive as a client does and unpacks it as a node does. It
// fails the test if they disagree, or if anything appears beside the directory.
func bothEnds(t *testing.T, data []byte, format events.Archive) (string, error) {
	t.Helper()
	content := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	parent := t.TempDir()
	dir := filepath.Join(parent, "unpacked")
	checked, unpacked := checkArchive(t.Context(), content, format), unpack(t.Context(), content, format, dir)
	if _, refused := errors.AsType[*events.Refusal](unpacked); fmt.Sprint(checked) != fmt.Sprint(unpacked) || unpacked != nil && !refused {
		t.Fatalf("checking gave %v, and unpacking %v", checked, unpacked)
	}
	if beside := must(os.ReadDir(parent)); len(beside) != 1 {
		t.Fatalf("unpacking made %v", beside)
	}
	return dir, unpacked
}

// listing describes the files and links beneath a directory.
func listing(dir string) (lines []string) {
	check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := must(filepath.Rel(dir, path))
		switch {
		case err != nil || info.IsDir():
		case info.Mode().IsRegular():
			lines = append(lines, fmt.Sprintf("%s %v %s", name, info.Mode(), must(os.ReadFile(path))))
		default:
			lines = append(lines, name+" -> "+must(os.Readlink(path)))
		}
		return err
	}))
	return lines
}

func expectListing(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := listing(dir); !slices.Equal(got, want) {
		t.Fatalf("the directory holds %q, not %q", got, want)
	}
}

func TestAnArchiveUnpacksReadOnly(t *testing.T) {
	for _, format := range formats {
		dir, err := bothEnds(t, archiveOf(format,
			item{"./", "", fs.ModeDir}, item{"./bin/tool", "run", 0o700 | fs.ModeSetuid}, item{"bin/", "", fs.ModeDir},
			link("bin/python", "/usr/bin/python3"), link("bin/data", "../lib/../lib/data"), link("lib64", "lib"), item{"lib/data", "1", 0o666},
		), format)
		check(err)
		expectListing(t, dir, "bin/data -> ../lib/../lib/data", "bin/python -> /usr/bin/python3", "bin/tool -r-xr-xr-x run", "lib/data -r--r--r-- 1", "lib64 -> lib")
	}
	dir, err := bothEnds(t, archiveOf(events.Tar, file("a"), item{"b", "./a", hard}), events.Tar)
	check(err)
	expectListing(t, dir, "a -r--r--r-- text of a", "b -r--r--r-- text of a")
}

func TestABadArchiveIsRefusedAtBothEnds(t *testing.T) {
	outside := t.TempDir()
	tars := formats[:2]
	for _, c := range []struct {
		want    string
		formats []events.Archive
		items   []item
	}{
		{"climbs out", formats, []item{file("../x")}},
		{"climbs out", formats, []item{file("a/../../x")}},
		{"climbs out", formats, []item{{"../d/", "", fs.ModeDir}}},
		{"climbs out", formats[2:], []item{file(`..\x`)}},
		{"absolute", formats, []item{file(outside + "/x")}},
		{"climbs out", formats, []item{link("l", "..")}},
		{"climbs out", formats, []item{link("d/l", "../../x")}},
		{"climbs out", formats, []item{link("here", "."), link("l", "here/..")}},
		{"climbs out", formats, []item{link("l", "d/up/d/../.."), link("d/up", "..")}},
		{"through a link", formats, []item{link("l", outside), file("l/x")}},
		{"through a link", formats, []item{link("l", ".."), file("l/x")}},
		{"through a link or a file", formats, []item{file("f"), file("f/x")}},
		{"twice", formats, []item{link("l", outside+"/x"), file("l")}},
		{"twice", formats, []item{link("l", outside), {"l/", "", fs.ModeDir}}},
		{"twice", formats, []item{file("d/x"), link("d", outside)}},
		{"twice", formats, []item{link(".", outside)}},
		{"not an earlier file", tars, []item{{"h", "../x", hard}}},
		{"not an earlier file", tars, []item{{"h", outside + "/x", hard}}},
		{"not an earlier file", tars, []item{link("l", outside), {"h", "l/x", hard}}},
		{"not an earlier file", tars, []item{link("d/l", ".."), {"h", "d/l", hard}}},
		{"device", formats, []item{{"disk", "", fs.ModeDevice}}},
		{"pipe", formats, []item{{"pipe", "", fs.ModeNamedPipe}}},
		{"needs a target", formats, []item{link("l", "")}},
		{"more than 255 bytes", formats, []item{file(strings.Repeat("n", 256))}},
		{"at most 1024 bytes", formats, []item{file(strings.Repeat("d/", 512) + "x")}},
	} {
		for _, format := range c.formats {
			if _, err := bothEnds(t, archiveOf(format, c.items...), format); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s of %v gives %v, not %q", format, c.items, err, c.want)
			}
		}
	}
	expectListing(t, outside)
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	for _, format := range formats {
		whole := archiveOf(format, item{"f", strings.Repeat("text", 1000), 0o644})
		flipped := slices.Clone(whole)
		flipped[map[events.Archive]int{events.Tar: 0, events.TarGz: len(whole) - 6, events.Zip: 100}[format]] ^= 1
		for _, data := range [][]byte{whole[:len(whole)/2], flipped, []byte("not an archive")} {
			if _, err := bothEnds(t, data, format); err == nil || !strings.Contains(err.Error(), "cannot be read as a "+string(format)) {
				t.Errorf("a damaged %s gives %v", format, err)
			}
		}
	}
}

func TestTheLimitsOfAnArchive(t *testing.T) {
	var bomb bytes.Buffer
	check(tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "huge", Size: MaxUnpackedBytes + 1}))
	if _, err := bothEnds(t, bomb.Bytes(), events.Tar); !errors.Is(err, events.TooLarge) {
		t.Errorf("too many bytes give %v", err)
	}
	var deep, wordy []item
	for i := range MaxMembers/500 + 1 {
		deep = append(deep, file(fmt.Sprint(i, strings.Repeat("/d", 499))))
	}
	for range maxZipIndexBytes/60_000 + 1 {
		wordy = append(wordy, item{name: strings.Repeat("n", 60_000)})
	}
	for format, items := range map[events.Archive][]item{events.Tar: deep, events.Zip: wordy} {
		data := archiveOf(format, items...)
		if err := checkArchive(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), format); !errors.Is(err, events.TooLarge) {
			t.Errorf("too many members of a %s give %v", format, err)
		}
	}
}

func FuzzArchive(f *testing.F) {
	for i, format := range formats {
		f.Add(archiveOf(format, file("d/f"), link("d/l", "../d/f"), link("up", "d/..")), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		fuzzcap.Watch(t)
		format, size := formats[int(choice)%len(formats)], int64(0)
		_ = readArchive(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), format, func(m *member) error {
			if size += m.size; size > 1<<20 {
				t.Skip("a sparse file could fill the disk")
			}
			return nil
		})
		_, _ = bothEnds(t, data, format) // it asserts what must hold for any input
	})
}

// FuzzLinks holds the rules against the kernel. A line is a path, or a link as PATH>TARGET.
func FuzzLinks(f *testing.F) {
	f.Add("d/f\nd/up>..\nl>d/up/d/f")
	f.Add("here>.\nl>here/..")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		var items []item
		for line := range strings.SplitSeq(text, "\n") {
			name, target, isLink := strings.Cut(line, ">")
			if len(line) > 100 || strings.HasSuffix(name, "/") || strings.HasPrefix(target, "/") {
				t.Skip()
			}
			if items = append(items, file(name)); isLink {
				items[len(items)-1] = link(name, target)
			}
		}
		dir, err := bothEnds(t, archiveOf(events.Zip, items...), events.Zip)
		if err != nil {
			return
		}
		dir = must(filepath.EvalSymlinks(dir))
		check(filepath.Walk(dir, func(path string, _ fs.FileInfo, err error) error {
			if end, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(end+"/", dir+"/") {
				t.Errorf("%s leads to %s", path, end)
			}
			return err
		}))
	})
}
