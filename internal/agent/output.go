package agent

import (
	"errors"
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
	for began := time.Now(); ; {
		result, err := o.read(query)
		waited := time.Since(began)
		if err != nil || result.Complete || result.More || len(result.Stdout)+len(result.Stderr) > 0 || waited >= query.Hold {
			return result, err
		}
		time.Sleep(min(time.Millisecond+waited/4, 100*time.Millisecond))
	}
}

func (o *output) read(query *events.ReadOutput) (events.Output, error) {
	id := uint64(query.Container)
	// Asking this first means that a short read afterwards is the true end.
	ended := query.Ended || o.hasEnded(id)
	stdoutPath, stderrPath := supervisor.OutputPaths(o.dir, id)
	stdout, stdoutErr := supervisor.ReadStream(stdoutPath, query.Stdout, chunkBytes)
	stderr, stderrErr := supervisor.ReadStream(stderrPath, query.Stderr, chunkBytes)
	if ended && supervisor.OutputPruned(o.dir, id) {
		return events.Output{}, events.Refuse(events.NotFound,
			"the output of container %d is no longer kept; its node deleted it for its age, or to make room", id)
	}
	more := stdout.More || stderr.More
	return events.Output{
		Stdout: stdout.Data, StdoutDropped: stdout.Dropped, Stderr: stderr.Data, StderrDropped: stderr.Dropped,
		More: more, Complete: ended && !more,
	}, errors.Join(stdoutErr, stderrErr)
}
