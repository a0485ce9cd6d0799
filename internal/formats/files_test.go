package formats

import (
	"bytes"
	"io"
	"os"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// The functions here save the tour in each format, by the code that ships.

func snapshotOf(view *state.State) []byte {
	var snapshot bytes.Buffer
	check(view.WriteSnapshot(&snapshot))
	return snapshot.Bytes()
}

// newCredential is of an authority that no cluster has.
func newCredential() *transport.Credential {
	return must(must(transport.NewAuthority()).Issue(events.Enrolment{Identity: controller, Life: time.Hour}, transport.Route{Controllers: []string{"127.0.0.1:7400"}}))
}

const shippedFile = "a shipped file\n"

func (t *tour) backup() []byte {
	var file bytes.Buffer
	contents := backup.Contents{Taken: 1_800_000_000_000, Authority: *newCredential(), State: t.View(), Files: []events.FileKey{{User: ann.Name, Hash: transport.Digest([]byte(shippedFile))}}}
	check(backup.Write(&file, contents, func(events.FileKey) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(shippedFile)), nil }))
	return file.Bytes()
}

func (t *tour) writeHistory(dir string) {
	check(os.MkdirAll(dir, 0o700))
	archive := must(history.Open(dir, history.Limits{}))
	for i, step := range t.steps {
		archive.Record(step, t.entries[i])
	}
	check(archive.Close())
}
