package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
)

const (
	chunkBytes    = 384 << 10 // of each stream in one reply
	recentEndings = 10_000
)

// output serves what containers have written.
type output struct {
	dir string

	// An ending may be committed and forgotten while a question is on its way
	// here, so the latest are remembered, in two generations.
	mu           sync.Mutex
	ended, older map[uint64]bool
}

func newOutput(dir string) *output {
	return &output{dir: dir, ended: map[uint64]bool{}}
}

func (o *output) observe(statuses []supervisor.Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, status := range statuses {
		if status.Outcome == supervisor.Running {
			continue
		}
		if len(o.ended) >= recentEndings {
			o.older, o.ended = o.ended, map[uint64]bool{}
		}
		o.ended[status.ID] = true
	}
}

func (o *output) hasEnded(id uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ended[id] || o.older[id]
}

func (o *output) answer(question events.Body) (any, error) {
	query, ok := question.(*events.ReadOutput)
	if !ok {
		return nil, events.Refuse(events.Malformed, "%T is not a question for a node", question)
	}
	stdout, stderr := supervisor.OutputPaths(o.dir, uint64(query.Container))
	for began := time.Now(); ; {
		// Asking this first means that a short read afterwards is the true end.
		ended := query.Ended || o.hasEnded(uint64(query.Container))
		var result events.Output
		if err := errors.Join(readChunk(stdout, query.Stdout, &result.Stdout), readChunk(stderr, query.Stderr, &result.Stderr)); err != nil {
			return nil, err
		}
		result.More = len(result.Stdout) == chunkBytes || len(result.Stderr) == chunkBytes
		result.Complete = ended && !result.More
		waited := time.Since(began)
		if ended || len(result.Stdout)+len(result.Stderr) > 0 || waited >= query.Hold {
			return result, nil
		}
		time.Sleep(min(time.Millisecond+waited/4, 100*time.Millisecond))
	}
}

func readChunk(path string, offset int64, chunk *[]byte) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) { // it has not started
		return nil
	}
	if err != nil {
		return err
	}
	*chunk, err = io.ReadAll(io.NewSectionReader(file, offset, chunkBytes))
	return errors.Join(err, file.Close())
}
