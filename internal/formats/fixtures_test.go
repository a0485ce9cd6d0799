package formats

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/controller/replica"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

var writeMissing = flag.Bool("write-missing", false, "write a fixture if the present versions have none; it never replaces one")

// formats are in the order in which a fixture's name gives their versions.
var formats = []struct {
	name    string
	version int
}{{"log", events.Version}, {"cluster", events.ClusterVersion}, {"snapshot", state.SnapshotVersion}, {"backup", backup.Version}, {"history", history.Version}}

// A fixture is NAME.zip, with the tour in every format, and NAME.txt, which describes the state that each must give.
func fixtures() (names []string) {
	for _, path := range must(filepath.Glob("testdata/*.zip")) {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".zip"))
	}
	return names
}

func TestEveryVersionOfEveryFormatHasAFixture(t *testing.T) {
	var present []string
	for _, format := range formats {
		present = append(present, fmt.Sprint(format.name, format.version))
	}
	if name := strings.Join(present, "-"); *writeMissing && !slices.Contains(fixtures(), name) {
		writeFixture(t, filepath.Join("testdata", name))
	}
	kept := strings.Split(strings.Join(fixtures(), "-"), "-")
	for _, format := range formats {
		for version := 1; version <= format.version; version++ {
			if !slices.Contains(kept, fmt.Sprint(format.name, version)) {
				t.Errorf("version %d of the %s has no fixture; in the build that has that version, run go test ./internal/formats -write-missing", version, format.name)
			}
		}
	}
}

func writeFixture(t *testing.T, path string) {
	dir, tour := t.TempDir(), theTour()
	tour.writeRaft(t, filepath.Join(dir, "raft"))
	tour.writeHistory(filepath.Join(dir, "history"))
	check(os.WriteFile(filepath.Join(dir, "snapshot"), snapshotOf(tour.View()), 0o600))
	check(os.WriteFile(filepath.Join(dir, "backup"), tour.backup(), 0o600))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), os.MkdirAll(filepath.Dir(path), 0o750)))
	check(errors.Join(os.WriteFile(path+".txt", []byte(describe(tour.View())), 0o600), os.WriteFile(path+".zip", packed.Bytes(), 0o600)))
}

// writeRaft commits the tour through a real replica, which leaves its founding snapshot and a log of all the rest.
func (t *tour) writeRaft(test *testing.T, dir string) {
	self := replica.Member{Identity: controller, Address: "127.0.0.1:7400"}
	check(errors.Join(os.Mkdir(dir, 0o700), replica.Found(dir, t.founded, []replica.Member{self})))
	r := must(replica.Open(replica.Config{Self: self, Dir: dir, Listen: "127.0.0.1:0", Epoch: t.founded.Epoch, TLS: must(transport.Hold(newCredential())).TLS()}))
	for !r.Leads() {
		time.Sleep(10 * time.Millisecond)
	}
	for _, entry := range t.entries {
		must(r.Commit(test.Context(), entry))
	}
	check(r.Close())
}

var openers = map[string]func(t *testing.T, path string) *state.State{
	"raft": func(_ *testing.T, dir string) *state.State { return must(replica.Read(dir)) },
	"snapshot": func(_ *testing.T, path string) *state.State {
		return must(state.ReadSnapshot(bytes.NewReader(must(os.ReadFile(path)))))
	},
	"backup": func(t *testing.T, path string) *state.State {
		opened, files := must(backup.Open(path)), new(strings.Builder)
		check(errors.Join(opened.CopyFiles(func(_ events.FileKey, _ int64, r io.Reader) error { return second(io.Copy(files, r)) }), opened.Close()))
		if files.String() != shippedFile {
			t.Errorf("the shipped files are %q", files)
		}
		return opened.State
	},
	"history": func(t *testing.T, dir string) (end *state.State) {
		archive := must(history.Read(dir))
		for step, err := range archive.Walk(t.Context(), 0, 0) {
			end = must(step.After, err)
		}
		if told := must(archive.Happenings(t.Context(), &events.ListHistory{App: 1})).Happenings; len(told) == 0 || told[0].By != ann.Name {
			t.Errorf("of the first application, the history tells %+v", told)
		}
		return end
	},
}

func TestEveryFixtureOpensToItsState(t *testing.T) {
	for _, name := range fixtures() {
		dir, path := t.TempDir(), filepath.Join("testdata", name)
		archive := must(zip.OpenReader(path + ".zip"))
		check(errors.Join(os.CopyFS(dir, archive), archive.Close()))
		want := must(os.ReadFile(path + ".txt"))
		for part, open := range openers {
			t.Run(name+"/"+part, func(t *testing.T) {
				view := open(t, filepath.Join(dir, part))
				if changes := diff.Diff("as written", want, "as read", []byte(describe(view))); changes != nil || view.Check() != nil {
					t.Errorf("%v\n%s", view.Check(), changes)
				}
			})
		}
	}
}
