package shipping

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/events"
)

func write(dir, name, text string, mode fs.FileMode) string {
	path := filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(path), privateDir))
	check(os.WriteFile(path, []byte(text), mode))
	return path
}

func pack(t *testing.T, name, path string) *Parcel {
	p := must(Pack(t.Context(), name, path))
	t.Cleanup(func() { check(p.Close()) })
	return p
}

func TestWhatAParcelIsCalled(t *testing.T) {
	dir := t.TempDir()
	write(dir, "run.sh", "", 0o700)
	write(dir, "src.zip/main.py", "", 0o600)
	write(dir, "Data.TAR.gz", string(archiveOf(events.TarGz)), 0o700)
	write(dir, "lib.zip", string(archiveOf(events.Zip)), 0o600)
	for _, c := range []struct {
		name, path string
		want       events.File
	}{
		{"", "run.sh", events.File{Name: "run.sh", Executable: true}},
		{"go.tar", "run.sh", events.File{Name: "go.tar", Executable: true}},
		{"", "src.zip/.", events.File{Name: "src.zip", Archive: events.TarGz}},
		{"", "Data.TAR.gz", events.File{Name: "Data", Archive: events.TarGz}},
		{"deps", "lib.zip", events.File{Name: "deps", Archive: events.Zip}},
		{"deps.ZIP", "lib.zip", events.File{Name: "deps.ZIP"}},
	} {
		got := pack(t, c.name, dir+"/"+c.path).File
		if got.Hash, got.Size = "", 0; got != c.want {
			t.Errorf("%s=%s gives %+v", c.name, c.path, got)
		}
	}
}

func TestTheSameTreeGivesTheSameHash(t *testing.T) {
	first, second, alias := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "alias")
	write(first, "a/b", "1", 0o600)
	write(first, "not utf-8 \xff", "2", 0o700)
	write(second, "not utf-8 \xff", "2", 0o755)
	check(os.Chtimes(write(second, "a/b", "1", 0o644), time.Unix(1, 0), time.Unix(1, 0)))
	check(os.Symlink(second, alias))
	want := pack(t, "x", first).File
	if got := pack(t, "x", alias).File; got != want {
		t.Errorf("equal trees give %+v and %+v", want, got)
	}
	check(os.Chmod(filepath.Join(second, "a/b"), 0o700))
	if pack(t, "x", second).File == want {
		t.Error("an executable bit makes no difference")
	}
}

func TestWhatCannotBeShippedIsNamed(t *testing.T) {
	dir := t.TempDir()
	check(os.Symlink("../secret", filepath.Join(filepath.Dir(write(dir, "leaky/f", "", 0o600)), "l")))
	check(syscall.Mkfifo(filepath.Join(filepath.Dir(write(dir, "piped/f", "", 0o600)), "pipe"), 0o600))
	check(os.Truncate(write(dir, "huge", "", 0o600), events.MaxFileBytes+1))
	write(dir, "bad.tgz", "text", 0o600)
	for path, want := range map[string]string{
		"missing": "no such file", "leaky": "climbs out", "piped": `"pipe" is a device, pipe or socket`,
		"piped/pipe": "not a file or a directory", "huge": "the limit is 4 GiB", "bad.tgz": "cannot be read as a tar.gz archive",
	} {
		if _, err := Pack(t.Context(), "", filepath.Join(dir, path)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gives %v, not %q", path, err, want)
		}
	}
}
