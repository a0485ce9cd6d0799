package events

import "time"

// ReadOutput returns a container's Output from the given offsets, waiting up
// to Hold for some to appear. An offset counts dropped bytes too.
type ReadOutput struct {
	Container      ContainerID
	Stdout, Stderr int64
	Hold           time.Duration
	Ended          bool // set by the leader when it asks the node
}

// Check implements Body.
func (r *ReadOutput) Check() error {
	if r.Stdout < 0 || r.Stderr < 0 {
		return Refuse(Invalid, "an offset cannot be negative")
	}
	return nil
}

// Output is part of what a container wrote.
type Output struct {
	Stdout, Stderr []byte
	// How many bytes before each are not kept, because the stream outgrew the node's cap.
	StdoutDropped, StderrDropped int64

	More     bool // more has been written already
	Complete bool // nothing more will ever be
}
