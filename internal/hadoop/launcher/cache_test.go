package launcher

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func fillWithFile(dir string) error { return os.WriteFile(filepath.Join(dir, "file"), nil, 0o600) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestTrimSparesWhatIsInUseOrRecent(t *testing.T) {
	dir := t.TempDir()
	running, ended := cache{dir, t.TempDir()}, cache{dir, t.TempDir()}
	pinned, again, old := must(running.get("pinned", fillWithFile)), must(ended.get("again", fillWithFile)), must(ended.get("old", fillWithFile))
	for i, content := range []string{pinned, again, old} {
		check(os.Chtimes(filepath.Join(content, "..", recordName), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	must(ended.get("again", nil))
	check(os.RemoveAll(ended.pins))

	check(running.trim(2 * readRecord(filepath.Dir(old)).size))
	if !exists(pinned) || !exists(again) || exists(old) {
		t.Errorf("kept pinned: %v, again: %v, old: %v", exists(pinned), exists(again), exists(old))
	}
	check(running.trim(0))
	if !exists(pinned) || exists(again) {
		t.Errorf("with no room, kept pinned: %v, again: %v", exists(pinned), exists(again))
	}
}

func TestTrimSparesWhatIsBeingFetched(t *testing.T) {
	c := cache{t.TempDir(), t.TempDir()}
	must(c.get("key", func(dir string) error {
		check(c.trim(0))
		return fillWithFile(dir)
	}))
}

func TestWhatAKilledLauncherLeftIsNotTrusted(t *testing.T) {
	c := cache{t.TempDir(), t.TempDir()}
	halfMade := func(key string) string {
		content := must(c.get(key, fillWithFile))
		check(os.Remove(filepath.Join(content, "..", recordName)))
		return content
	}
	wanted, unwanted := halfMade("wanted"), halfMade("unwanted")
	must(c.get("wanted", func(string) error { return nil }))
	check(c.trim(1 << 30))
	if !exists(wanted) || exists(filepath.Join(wanted, "file")) || exists(unwanted) {
		t.Error("half an entry was kept")
	}
}
