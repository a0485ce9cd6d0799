package events

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// Lists of containers are the only long ones, and reflection over them would take
// most of a listing's time. So each is a row of values, which ends early if the
// container's request is like that of the one before.
const (
	shortRow = 10
	fullRow  = shortRow + 3
)

func init() {
	msgpack.Register([]ContainerInfo(nil),
		func(e *msgpack.Encoder, v reflect.Value) error {
			return encodeContainers(e, v.Interface().([]ContainerInfo))
		},
		func(d *msgpack.Decoder, v reflect.Value) error {
			list, err := decodeContainers(d)
			v.Set(reflect.ValueOf(list))
			return err
		})
}

func encodeContainers(e *msgpack.Encoder, list []ContainerInfo) error {
	err := e.EncodeArrayLen(len(list))
	for i := range list {
		c, length := &list[i], fullRow
		if before := &list[max(i-1, 0)]; i > 0 && c.App == before.App && c.Stage == before.Stage && slices.Equal(c.Resources, before.Resources) {
			length = shortRow
		}
		exit, devices := NoExitCode, uint64(0)
		if c.ExitCode != nil {
			exit = *c.ExitCode
		}
		for _, device := range c.GPUs {
			devices |= 1 << device
		}
		err = cmp.Or(err, e.EncodeArrayLen(length), e.EncodeString(c.Node))
		for _, n := range [shortRow - 1]int64{
			int64(c.ID), int64(c.Index), int64(c.State), int64(exit), int64(c.Cause),
			int64(c.PreemptedBy), int64(devices), int64(c.Granted), int64(c.Ended),
		} {
			err = cmp.Or(err, e.EncodeInt(n))
		}
		if length == fullRow {
			err = cmp.Or(err, e.EncodeMulti(c.App, c.Stage, c.Resources))
		}
	}
	return err
}

func decodeContainers(d *msgpack.Decoder) ([]ContainerInfo, error) {
	count, err := d.DecodeArrayLen()
	if count <= 0 {
		return nil, err
	}
	list := make([]ContainerInfo, count)
	for i := range list {
		c := &list[i]
		length, err := d.DecodeArrayLen()
		if err != nil || length != fullRow && (length != shortRow || i == 0) {
			return nil, errors.Join(errors.New("a container's row has the wrong length"), err)
		}
		c.Node, err = d.DecodeString()
		next := func() (n int64) {
			if err == nil {
				n, err = d.DecodeInt64()
			}
			return n
		}
		c.ID, c.Index, c.State = ContainerID(next()), int(next()), Phase(next())
		if exit := next(); exit != NoExitCode {
			c.ExitCode = new(int(exit))
		}
		c.Cause, c.PreemptedBy, c.GPUs = Cause(next()), AppID(next()), DeviceList(uint64(next()))
		c.Granted, c.Ended = WallTime(next()), WallTime(next())
		if length == shortRow {
			c.App, c.Stage, c.Resources = list[i-1].App, list[i-1].Stage, list[i-1].Resources
		} else {
			err = cmp.Or(err, d.DecodeMulti(&c.App, &c.Stage, &c.Resources))
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}
