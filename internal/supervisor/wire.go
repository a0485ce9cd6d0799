package supervisor

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"
)

// A frame is a two-byte version, a four-byte length and one gob value. Gob keeps
// arguments that are not UTF-8 intact, and tolerates fields added later. A
// field that an older supervisor must not ignore, like Account, needs a new version.
const (
	wireVersion     = 4
	frameHeaderSize = 6
	maxFrameSize    = 16 << 20

	// maxBatch bounds the launches, ids or statuses in a frame, and the forks
	// between two looks for exits.
	maxBatch = 256
	// maxLaunchBytes bounds the arguments, environments and files in a frame.
	maxLaunchBytes = maxFrameSize / 2

	// patience is how long a client waits on a supervisor that does not answer.
	patience = time.Minute
)

var errWireVersion = errors.New("the supervisor and its client speak different versions")

// request is a frame from a client.
type request struct {
	Start  []Launch
	Stop   []uint64
	Grace  time.Duration
	Forget []uint64
}

// report is a frame from the supervisor. The first reports on a connection are
// a snapshot, which ends with the first one that does not set More.
type report struct {
	Statuses []Status
	More     bool
}

func writeFrame(w io.Writer, message any) error {
	buffer := bytes.NewBuffer(make([]byte, frameHeaderSize))
	if err := gob.NewEncoder(buffer).Encode(message); err != nil {
		return err
	}
	frame := buffer.Bytes()
	binary.BigEndian.PutUint16(frame, wireVersion)
	binary.BigEndian.PutUint32(frame[2:], uint32(len(frame)-frameHeaderSize))
	_, err := w.Write(frame)
	return err
}

func readFrame(r io.Reader, message any) error {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	if version := binary.BigEndian.Uint16(header[:]); version != wireVersion {
		return fmt.Errorf("%w: got %d, want %d; drain the node and shut its supervisor down",
			errWireVersion, version, wireVersion)
	}
	size := binary.BigEndian.Uint32(header[2:])
	if size > maxFrameSize {
		return fmt.Errorf("a frame of %d bytes is above the limit of %d", size, maxFrameSize)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(body)).Decode(message)
}

// wireSize is an upper bound on the encoded size of what can be large in a launch.
func (l Launch) wireSize() int {
	size := len(l.Prepared) + len(l.Refusal) + len(l.Fault)
	for _, list := range [][]string{l.Argv, l.Env} {
		for _, s := range list {
			size += len(s) + binary.MaxVarintLen32
		}
	}
	for name, data := range l.Files {
		size += len(name) + len(data) + 2*binary.MaxVarintLen32
	}
	if l.Account != nil {
		size += len(l.Account.Groups) * binary.MaxVarintLen32
	}
	return size
}
