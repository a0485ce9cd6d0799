package formats

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// hugeList and hugeBytes claim four thousand million values in five bytes.
var hugeList, hugeBytes = []byte{0xdd, 0xff, 0xff, 0xff, 0xff}, []byte{0xc6, 0xff, 0xff, 0xff, 0xff}

// withField returns the start of a map whose one field has a value.
func withField(name string, value []byte) []byte {
	return slices.Concat([]byte{0x81}, events.Encode(name)[1:], value)
}

// FuzzEntry signs its input, since no mutation would pass the checksum. This is how the leader's own decisions are fuzzed.
func FuzzEntry(f *testing.F) {
	steps := theTour().steps
	for _, entry := range theTour().entries {
		f.Add(entry[:len(entry)-8])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		entry, err := events.DecodeEntry(binary.LittleEndian.AppendUint64(slices.Clip(data), xxhash.Sum64(data)))
		if err != nil {
			return
		}
		m := fsm.Begin(steps[(entry.Index-steps[0].Entry.Index)%uint64(len(steps))].Before, entry.Stamp)
		for _, event := range entry.Events {
			_, _ = m.Apply(event) // one that is refused must leave the books right too
		}
		check(m.View().Check())
	})
}

func FuzzReply(f *testing.F) {
	view := theTour().View()
	results := []any{report.Assignment(view, 1), report.Notices(view, view.LastApp-3, 0), events.Receipt{App: 1}, events.ControllerInfo{Name: "c1"}, events.Output{}, events.History{}}
	for _, c := range theTour().calls {
		if result, err := report.Answer(view, view.Stamp, c.from, c.body); err == nil {
			results = append(results, result)
		}
	}
	for i, result := range results {
		f.Add(uint8(i), events.Encode(result))
	}
	results = append(results, events.Reply{})
	f.Add(uint8(len(results)-1), events.EncodeReply(1, nil, events.Refuse(events.Busy, "later")))
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		fuzzcap.Watch(t)
		shape := reflect.TypeOf(results[int(kind)%len(results)])
		result, again := reflect.New(shape).Interface(), reflect.New(shape).Interface()
		if err := events.DecodeResult(data, result); errors.Is(err, events.Internal) {
			t.Fatalf("an untyped refusal: %v", err)
		} else if err != nil {
			return
		}
		if check(events.DecodeResult(events.Encode(result), again)); show(reflect.ValueOf(again)) != show(reflect.ValueOf(result)) {
			t.Fatalf("%+v reads back as %+v", result, again)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add(snapshotOf(state.New()))
	f.Add(snapshotOf(theTour().View()))
	f.Add(slices.Concat([]byte{state.SnapshotVersion}, withField("Config", withField("Queues", hugeList))))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		view, err := state.ReadSnapshot(bytes.NewReader(data))
		if err != nil || view.Check() != nil {
			return
		}
		check(must(state.ReadSnapshot(bytes.NewReader(snapshotOf(view)))).Check())
	})
}

func FuzzRecording(f *testing.F) {
	var recording bytes.Buffer
	check((&whatif.Recording{View: state.New()}).Write(&recording))
	f.Add(recording.Bytes())
	for field := range reflect.TypeFor[whatif.Load]().Fields() {
		f.Add(withField(field.Name, hugeList))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		if read, err := whatif.ReadRecording(bytes.NewReader(data)); err == nil && read.View == nil {
			t.Fatal("a recording has no state")
		}
	})
}

// FuzzBackup replaces one member of a backup and mends the state's digest, or else replaces the whole file.
func FuzzBackup(f *testing.F) {
	whole, path := theTour().backup(), filepath.Join(f.TempDir(), "backup")
	good := must(zip.NewReader(bytes.NewReader(whole), int64(len(whole))))
	digest := transport.Digest(snapshotOf(theTour().View()))
	for _, member := range good.File {
		f.Add(member.Name, must(fs.ReadFile(good, member.Name)))
	}
	f.Add("", whole)
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		fuzzcap.Watch(t)
		if name != "" {
			var file bytes.Buffer
			archive := zip.NewWriter(&file)
			for _, member := range good.File {
				content := must(fs.ReadFile(good, member.Name))
				if member.Name == name {
					content = data
				} else if name == "state" {
					content = bytes.ReplaceAll(content, []byte(digest), []byte(transport.Digest(data)))
				}
				must(must(archive.CreateHeader(&zip.FileHeader{Name: member.Name})).Write(content))
			}
			check(archive.Close())
			data = file.Bytes()
		}
		check(os.WriteFile(path, data, 0o600))
		if opened, err := backup.Open(path); err == nil {
			check(errors.Join(opened.CopyFiles(func(_ events.FileKey, _ int64, r io.Reader) error { return second(io.Copy(io.Discard, r)) }), opened.Close()))
		}
	})
}

func second[T any](_ T, err error) error { return err }

// FuzzHistory replaces one file of a segment, which it compresses first unless told not to.
func FuzzHistory(f *testing.F) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	dir, packer, unpacker := f.TempDir(), must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))), must(zstd.NewReader(nil))
	theTour().writeHistory(dir)
	paths := must(filepath.Glob(dir + "/*"))
	const headLength = len("weft history ") + 1
	var good [][]byte
	for i, path := range paths {
		good = append(good, must(os.ReadFile(path)))
		plain := must(unpacker.DecodeAll(good[i][headLength:], nil))
		f.Add(uint8(i), true, plain)
		f.Add(uint8(i), false, good[i][headLength:])
		f.Add(uint8(i), true, withField("Samples", hugeList))
		f.Add(uint8(i), true, slices.Concat([]byte{0x80}, withField("Entry", hugeBytes)))
		f.Add(uint8(i), false, []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 19 << 3, 8, 0, 0, 0x80}) // a window of 512 MiB
	}
	f.Fuzz(func(t *testing.T, which uint8, compress bool, data []byte) {
		fuzzcap.Watch(t)
		if compress {
			data = packer.EncodeAll(data, nil)
		}
		i := int(which) % len(paths)
		check(os.WriteFile(paths[i], slices.Concat(good[i][:headLength], data), 0o600))
		defer func() { check(os.WriteFile(paths[i], good[i], 0o600)) }()
		archive, err := history.Read(dir)
		if err != nil {
			return
		}
		// Any of these may fail, but none may crash.
		_, _ = archive.Happenings(t.Context(), &events.ListHistory{})
		_, _ = archive.LastSeen(t.Context(), 1)
		for step, err := range archive.Walk(t.Context(), 0, 0) {
			if err == nil && step.After == nil {
				t.Fatal("a step gave no state")
			}
		}
	})
}

func FuzzCredential(f *testing.F) {
	f.Add(newCredential().Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		credential, err := transport.ParseCredential(data)
		if err != nil {
			return
		}
		_, _ = credential.Issuer() // only a controller's has the key
		if again := must(transport.ParseCredential(credential.Bytes())); again.Cluster() != credential.Cluster() {
			t.Fatalf("%s reads back as %s", credential.Bytes(), again.Bytes())
		}
	})
}
