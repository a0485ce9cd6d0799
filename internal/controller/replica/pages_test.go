package replica

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/weft/weft/internal/fuzzcap"
)

// FuzzLocateEntries overwrites part of a real log, since a whole one is too long to mutate well.
func FuzzLocateEntries(f *testing.F) {
	dir := f.TempDir()
	s, err := makeStorage(dir, hclog.NewNullLogger())
	for index := uint64(1); index <= 20 && err == nil; index++ {
		err = s.StoreLog(&raft.Log{Index: index, Data: make([]byte, 300*index)})
	}
	if err != nil || s.Close() != nil {
		f.Fatal("no log was made: ", err)
	}
	good, err := os.ReadFile(filepath.Join(dir, logName))
	if err != nil {
		f.Fatal(err)
	}
	for page := range uint8(len(good) >> 12) {
		f.Add(page, uint8(10), []byte{0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, page, offset uint8, patch []byte) {
		fuzzcap.Watch(t)
		file := bytes.Clone(good)
		copy(file[(int(page)<<12+int(offset))%len(file):], patch)
		offsets, _ := locateEntries(logName, bytes.NewReader(file), int64(len(file))) // it may refuse, but not crash
		for index, at := range offsets {
			if at > uint64(len(file)) {
				t.Fatalf("entry %d is said to be at byte %d of %d", index, at, len(file))
			}
		}
	})
}
