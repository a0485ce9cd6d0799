package state

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
)

// packed is the table of containers as a snapshot holds it. They are most of the
// state, and neighbours differ by steady steps. So each is a mask of the columns
// whose step has changed, and those steps.
type packed struct {
	*Table[events.ContainerID, Container]
}

const packedChunk = 32 << 10

type columns [17]int64

func (c *Container) columns(id events.ContainerID) columns {
	var launched int64
	if c.Launched {
		launched = 1
	}
	return columns{
		int64(c.Node), int64(c.Prev[0]), int64(c.Next[0]), int64(c.Prev[1]), int64(c.Next[1]), int64(c.Index), int64(id),
		int64(c.Request), int64(c.Granted), int64(c.Ended), int64(c.Since), int64(c.Devices), int64(c.PreemptedBy),
		int64(c.Failures), int64(c.ExitCode), int64(c.Phase)<<1 | launched, int64(c.Cause),
	}
}

func (c *columns) container() (events.ContainerID, Container) {
	type ID = events.ContainerID
	return ID(c[6]), Container{
		Node: events.NodeID(c[0]), Prev: [2]ID{ID(c[1]), ID(c[3])}, Next: [2]ID{ID(c[2]), ID(c[4])}, Index: int32(c[5]),
		Request: events.RequestID(c[7]), Granted: events.WallTime(c[8]), Ended: events.WallTime(c[9]), Since: time.Duration(c[10]),
		Devices: uint64(c[11]), PreemptedBy: events.AppID(c[12]), Failures: int16(c[13]), ExitCode: int16(c[14]),
		Phase: events.Phase(c[15] >> 1), Launched: c[15]&1 != 0, Cause: events.Cause(c[16]),
	}
}

func (p packed) write(e *msgpack.Encoder) error {
	var last, steps columns
	var chunk, changes []byte
	left := p.Len()
	for id, container := range p.All() {
		var mask uint64
		next := container.columns(id)
		changes = changes[:0]
		for i := range next {
			if step := next[i] - last[i]; step != steps[i] {
				steps[i], mask, changes = step, mask|1<<i, binary.AppendVarint(changes, step)
			}
		}
		last, chunk = next, append(binary.AppendUvarint(chunk, mask), changes...)
		if left--; left == 0 || len(chunk) >= packedChunk {
			if err := e.EncodeBytes(chunk); err != nil {
				return err
			}
			chunk = chunk[:0]
		}
	}
	return nil
}

var errPacked = errors.New("a container is cut short or out of order")

func (p packed) read(d *events.Stream, count int) error {
	var last, steps columns
	var previous events.ContainerID
	for p.Len() < count {
		var chunk []byte
		if err := d.Decode(&chunk); err != nil {
			return err
		}
		for len(chunk) > 0 {
			mask, size := binary.Uvarint(chunk)
			for i := 0; i < len(last) && size > 0; i++ {
				if mask&(1<<i) != 0 {
					chunk = chunk[size:]
					steps[i], size = binary.Varint(chunk)
				}
				last[i] += steps[i]
			}
			id, container := last.container()
			if size <= 0 || id <= previous {
				return errPacked
			}
			*p.Edit(id), previous, chunk = container, id, chunk[size:]
		}
	}
	return nil
}
