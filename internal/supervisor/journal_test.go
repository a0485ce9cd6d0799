package supervisor

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

var sampleEntries = []entry{
	entryOf(Status{ID: 1}),
	entryOf(Status{ID: 2, Outcome: Exited, ExitCode: 137, Detail: "killed by SIGKILL"}),
	entryOf(Status{ID: 3, Outcome: LaunchFailed, ExitCode: 127, Detail: "two\nlines"}),
}

func mustFormat(t testing.TB, entries ...entry) []byte {
	data, err := formatJournal(entries)
	check(t, err)
	return data
}

func TestDamageCostsOnlyTheLinesItTouches(t *testing.T) {
	intact := mustFormat(t, sampleEntries...)
	for i := range intact {
		data := slices.Clone(intact)
		data[i] ^= 1
		statuses, damaged, err := parseJournal(data)
		check(t, err)
		expectEqual(t, damaged, 1)
		if intact[i] != '\n' {
			expectEqual(t, len(statuses), len(sampleEntries)-1)
		}
		for id, s := range statuses {
			expectEqual(t, entryOf(s), sampleEntries[id-1])
		}
	}
}

func TestJournalOfAnotherVersionIsRefused(t *testing.T) {
	if _, _, err := parseJournal(mustFormat(t, entry{Version: journalVersion + 1})); err == nil {
		t.Fatal("read a journal from the future")
	}
}

func TestJournalStaysBounded(t *testing.T) {
	dir := t.TempDir()
	j, err := openJournal(dir)
	check(t, err)
	j.put(Status{ID: 0})
	for id := uint64(1); id < 2*compactionSlack; id++ {
		j.put(Status{ID: id})
		j.forget(id)
		if id%100 == 0 {
			check(t, j.flush())
		}
	}
	check(t, j.sync())
	check(t, j.close())
	if lines := strings.Count(readFile(t, j.path), "\n"); lines > compactionSlack+2 {
		t.Fatalf("%d lines for one container", lines)
	}
	j, err = openJournal(dir)
	check(t, err)
	expectEqual(t, j.all(), []Status{{ID: 0}})
}

func FuzzParseJournal(f *testing.F) {
	sample := mustFormat(f, sampleEntries...)
	f.Add(sample)
	f.Add(sample[:len(sample)-9])
	f.Add([]byte(`{"v":1,"id":7,"outcome":1,"code":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		// Mutation alone would hardly ever get past a checksum.
		signed := slices.Concat([]byte(checksum(data)+" "), data)
		for _, input := range [][]byte{data, signed} {
			statuses, _, err := parseJournal(input)
			if err != nil {
				continue
			}
			compacted := (&journal{statuses: statuses}).entries()
			again, damaged, err := parseJournal(mustFormat(t, compacted...))
			if err != nil || damaged > 0 || !maps.Equal(again, statuses) {
				t.Fatalf("compaction turned %v into %v (%d damaged, %v)", statuses, again, damaged, err)
			}
		}
	})
}
