package whatif

import (
	"bufio"
	"io"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Recording is what a controller sends, so that the work of a plan is done elsewhere.
type Recording struct {
	Load Load
	View *state.State
}

// Write sends a recording.
func (r *Recording) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	if err := events.NewEncoder(out).Encode(r.Load); err != nil {
		return err
	}
	if err := r.View.WriteSnapshot(out); err != nil {
		return err
	}
	return out.Flush()
}

// ReadRecording reads what Write sent.
func ReadRecording(from io.Reader) (r Recording, err error) {
	in := events.NewStream(from, false)
	if err = in.Decode(&r.Load); err == nil {
		r.View, err = state.ReadSnapshot(in)
	}
	return r, err
}
