package supervisor

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

// readOn reads what there is from an offset, and holds it against what was written there.
func readOn(t *testing.T, path string, written []byte, offset int64) (end, dropped int64) {
	t.Helper()
	for {
		chunk, err := ReadStream(path, offset, 70)
		check(t, err)
		offset, dropped = offset+chunk.Dropped, dropped+chunk.Dropped
		if !bytes.HasPrefix(written[offset:], chunk.Data) {
			t.Fatalf("the bytes at %d are not those that were written there", offset)
		}
		if offset += int64(len(chunk.Data)); !chunk.More {
			return offset, dropped
		}
	}
}

func TestAStreamKeepsItsBeginningAndItsEnd(t *testing.T) {
	const limit = 800
	for size, wantDropped := range map[int64]int64{0: 0, 400: 0, 401: 0, 800: 0, 801: 100, 5000: 4200, 5050: 4300} {
		path, written := filepath.Join(t.TempDir(), "stream"), noise(int(size))
		s, err := newSpool(path, limit)
		check(t, err)
		for piece := range slices.Chunk(written, 333) {
			check(t, s.write(piece))
		}
		end, dropped := readOn(t, path, written, 0)
		expectEqual(t, []int64{end, dropped}, []int64{size, wantDropped})
		expectEqual(t, readFile(t, path), string(written[:min(size, limit/2)]))
		expectEqual(t, string(ReadTail(path, 250)), string(written[max(size-250, 0):]))
	}
}

func TestAReaderThatKeepsUpMissesNothing(t *testing.T) {
	path, written := filepath.Join(t.TempDir(), "stream"), noise(5000)
	s, err := newSpool(path, 800)
	check(t, err)
	var offset, dropped int64
	for piece := range slices.Chunk(written, 250) {
		check(t, s.write(piece))
		offset, dropped = readOn(t, path, written, offset)
		expectEqual(t, []int64{offset, dropped}, []int64{s.offset, 0})
	}
}

func TestAReaderThatRacesTheWriterKeepsItsPlace(t *testing.T) {
	path, written := filepath.Join(t.TempDir(), "stream"), noise(200_000)
	s, err := newSpool(path, 800)
	check(t, err)
	done := make(chan error, 1)
	go func() { done <- s.write(written) }()
	var offset int64
	for ended := false; !ended; {
		ended = len(done) > 0
		offset, _ = readOn(t, path, written, offset)
	}
	check(t, <-done)
	expectEqual(t, offset, int64(len(written)))
}
