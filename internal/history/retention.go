package history

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/events"
)

// prune drops the oldest segments while they are beyond the limits, but never the last.
func (r *recorder) prune(now events.WallTime) {
	var total int64
	for i := range r.segments {
		total += r.segments[i].bytes
	}
	for len(r.segments) > 1 {
		oldest := &r.segments[0]
		if (r.limits.Size == 0 || total <= r.limits.Size) && (r.limits.Age == 0 || now.Time().Sub(oldest.Until.Time()) <= r.limits.Age) {
			return
		}
		total -= oldest.bytes
		oldest.remove()
		r.segments = slices.Delete(r.segments, 0, 1)
	}
}

// tidy seals what a kill left open, and removes what it left unusable.
func (r *recorder) tidy() {
	inUse := map[string]bool{}
	for i := range r.segments {
		s := &r.segments[i]
		if !s.sealed {
			_ = s.seal() // then the next start reads the journal again
		}
		for _, file := range s.files() {
			inUse[file] = true
		}
	}
	files, _ := os.ReadDir(r.dir) // it has just been read
	for _, file := range files {
		name := file.Name()
		ours := strings.Contains(name, snapshotFile) || strings.Contains(name, journalFile) || strings.Contains(name, summaryFile)
		if path := filepath.Join(r.dir, name); ours && !inUse[path] {
			_ = os.Remove(path) // it does no harm
		}
	}
}
