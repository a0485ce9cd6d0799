package supervisor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weft/weft/internal/durable"
)

const (
	journalVersion = 1
	// compactionSlack is how many lines a journal may hold beyond two for each
	// container that it knows.
	compactionSlack = 8192
)

// entry is one line of the journal: a checksum, a space and this as JSON. Each
// line stands alone, so damage costs only the lines that it touches.
type entry struct {
	Version   int     `json:"v"`
	ID        uint64  `json:"id"`
	Outcome   Outcome `json:"outcome,omitempty"`
	ExitCode  int     `json:"code,omitempty"`
	Detail    string  `json:"detail,omitempty"`
	Forgotten bool    `json:"forgotten,omitempty"`
}

// journal holds the status of every container that is not forgotten. Memory is
// always current; after a failed write the file catches up at the next flush.
type journal struct {
	path     string
	statuses map[uint64]Status
	unsaved  []entry
	file     *os.File // nil when the file has to be rewritten
	lines    int
}

func openJournal(dir string) (*journal, error) {
	path := filepath.Join(dir, journalName)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("cannot read all of the journal", "error", err)
	}
	statuses, damaged, err := parseJournal(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if damaged > 0 {
		slog.Warn("skipped damaged lines", "file", path, "lines", damaged)
	}
	return &journal{path: path, statuses: statuses}, nil
}

// parseJournal skips what is damaged. It fails only on an intact line of another
// version, which it could misread and must not overwrite.
func parseJournal(data []byte) (statuses map[uint64]Status, damaged int, err error) {
	statuses = map[uint64]Status{}
	for line := range bytes.Lines(data) {
		sum, body, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
		var e entry
		switch {
		case string(sum) != checksum(body) || json.Unmarshal(body, &e) != nil:
			damaged++
		case e.Version != journalVersion:
			return nil, 0, fmt.Errorf("written in version %d, but this release reads version %d; run the release that wrote it",
				e.Version, journalVersion)
		case e.Forgotten:
			delete(statuses, e.ID)
		default:
			statuses[e.ID] = Status{ID: e.ID, Outcome: e.Outcome, ExitCode: e.ExitCode, Detail: e.Detail}
		}
	}
	return statuses, damaged, nil
}

func formatJournal(entries []entry) ([]byte, error) {
	var data []byte
	for _, e := range entries {
		body, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		data = fmt.Appendf(data, "%s %s\n", checksum(body), body)
	}
	return data, nil
}

func checksum(body []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(body)) }

func entryOf(s Status) entry {
	return entry{Version: journalVersion, ID: s.ID, Outcome: s.Outcome, ExitCode: s.ExitCode, Detail: s.Detail}
}

func (j *journal) knows(id uint64) bool {
	_, ok := j.statuses[id]
	return ok
}

func (j *journal) all() []Status {
	return slices.SortedFunc(maps.Values(j.statuses), func(a, b Status) int { return cmp.Compare(a.ID, b.ID) })
}

// entries returns the shortest journal that means the same.
func (j *journal) entries() []entry {
	var entries []entry
	for _, s := range j.all() {
		entries = append(entries, entryOf(s))
	}
	return entries
}

func (j *journal) put(s Status) {
	j.statuses[s.ID] = s
	j.unsaved = append(j.unsaved, entryOf(s))
}

func (j *journal) forget(id uint64) {
	delete(j.statuses, id)
	j.unsaved = append(j.unsaved, entry{Version: journalVersion, ID: id, Forgotten: true})
}

// flush makes the changes so far survive the death of the supervisor.
func (j *journal) flush() error {
	entries := j.unsaved
	j.unsaved = nil
	if j.file == nil || j.lines+len(entries) > 2*len(j.statuses)+compactionSlack {
		return j.rewrite()
	}
	return j.append(entries)
}

// sync makes the changes so far survive the death of the machine.
func (j *journal) sync() error {
	if err := j.flush(); err != nil {
		return err
	}
	return j.closeOnError(j.file.Sync())
}

func (j *journal) append(entries []entry) error {
	data, err := formatJournal(entries)
	if err == nil {
		_, err = j.file.Write(data)
	}
	j.lines += len(entries)
	return j.closeOnError(err)
}

// rewrite atomically replaces the file with one line for each container. The
// draft has a fixed name so that crashes cannot pile drafts up.
func (j *journal) rewrite() (err error) {
	if err := j.close(); err != nil {
		return err
	}
	draft := j.path + ".new"
	if j.file, err = os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, privateFile); err != nil {
		return err
	}
	defer func() { err = j.closeOnError(err) }()

	j.lines = 0
	if err := j.append(j.entries()); err != nil {
		return err
	}
	if err := j.file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(draft, j.path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(j.path))
}

// closeOnError gives up on a file whose tail is in doubt.
func (j *journal) closeOnError(err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(err, j.close())
}

func (j *journal) close() error {
	file := j.file
	if file == nil {
		return nil
	}
	j.file = nil
	return file.Close()
}
