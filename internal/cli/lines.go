package cli

import (
	"bytes"
	"io"
	"sync"
)

// maxPartial is the longest unfinished line that is held back.
const maxPartial = 1 << 20

// lines writes one stream of one container to a writer that others share.
type lines struct {
	to      io.Writer
	mu      *sync.Mutex
	turn    <-chan struct{} // if not nil, nothing is written until it is closed
	whole   bool            // write only whole lines
	prefix  string
	partial []byte
}

func (l *lines) Write(data []byte) (int, error) {
	l.partial = append(l.partial, data...)
	end := len(l.partial)
	if l.whole && end < maxPartial {
		end = bytes.LastIndexByte(l.partial, '\n') + 1
	}
	return len(data), l.emit(end)
}

// finish ends a last line that has no newline, so that it does not run into another container's.
func (l *lines) finish() error {
	if len(l.partial) == 0 {
		return nil
	}
	_, err := l.Write([]byte{'\n'})
	return err
}

func (l *lines) emit(end int) error {
	out := l.partial[:end]
	if l.prefix != "" {
		out = nil
		for line := range bytes.Lines(l.partial[:end]) {
			out = append(append(out, l.prefix...), line...)
		}
	}
	if l.turn != nil {
		<-l.turn
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.to.Write(out)
	l.partial = append(l.partial[:0], l.partial[end:]...)
	return err
}
