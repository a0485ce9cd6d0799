package replica

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
)

const sector = 512

// promises is what a replica may have told others that it has.
type promises struct {
	entries []raft.Log
	term    uint64
}

func readPromises(dir string) (p promises, err error) {
	s, err := openStorage(dir, hclog.NewNullLogger())
	if err != nil {
		return p, err
	}
	p.term, _ = s.GetUint64([]byte("CurrentTerm")) // to Raft, one that is missing is zero
	for entry := (raft.Log{}); s.GetLog(uint64(len(p.entries)+1), &entry) == nil; entry = (raft.Log{}) {
		p.entries = append(p.entries, entry)
	}
	return p, s.Close()
}

func TestALogWithAnySectorZeroedOrCutIsRefusedOrHasLostNothing(t *testing.T) {
	dir := t.TempDir()
	s, err := makeStorage(dir, hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	const entries = 24
	for i := range uint64(entries) {
		ballast := events.Encode(strings.Repeat("x", int(i*i*i%9000))) // some take several pages
		data := events.EncodeEntry(i, events.Stamp{}, 0, []msgpack.RawMessage{ballast})
		err = errors.Join(err, s.StoreLog(&raft.Log{Index: i + 1, Term: i + 1, Data: data}), s.SetUint64([]byte("CurrentTerm"), i+1))
	}
	path := filepath.Join(dir, logName)
	err = errors.Join(err, s.Close())
	whole, readErr := os.ReadFile(path)
	want, openErr := readPromises(dir)
	if err := errors.Join(err, readErr, openErr); err != nil || len(want.entries) != entries || want.term != entries {
		t.Fatalf("a whole log has %d entries and term %d: %v", len(want.entries), want.term, err)
	}

	for offset := 0; offset < len(whole); offset += sector {
		zeroed := slices.Clone(whole)
		clear(zeroed[offset:][:sector])
		for how, contents := range map[string][]byte{"zeroed": zeroed, "cut": whole[:offset]} {
			if err := os.WriteFile(path, contents, 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := readPromises(dir)
			if _, refused := errors.AsType[damage](err); !refused && (err != nil || !reflect.DeepEqual(got, want)) {
				t.Fatalf("%s at %d, the log has %d entries and term %d: %v", how, offset, len(got.entries), got.term, err)
			}
		}
	}
}
