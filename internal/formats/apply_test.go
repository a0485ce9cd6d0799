package formats

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/internal/yamlfile"
	"github.com/weft/weft/state"
)

// choices reads a fuzzer's bytes as decisions. When they run out, each is the first.
type choices []byte

func (c *choices) below(limit int) int {
	if len(*c) == 0 {
		return 0
	}
	first := int((*c)[0])
	*c = (*c)[1:]
	return first % limit
}

func pick[T any](c *choices, from ...T) T { return from[c.below(len(from))] }

func (c *choices) number() int64 {
	if small := c.below(64); small < 48 { // these name what the tour has made
		return int64(small)
	}
	return pick(c, -1, 63, 64, 255, 5000, events.MaxCount, math.MaxInt32, 1<<32+1, math.MaxInt64, math.MinInt64, int64(time.Second), int64(time.Hour), int64(365*24*time.Hour))
}

func (c *choices) word() string {
	return pick(c, "", "0", "1", "2", "64", "0.3", "1m", "-1", "1Gi", "8Pi", "9223372036854775807", "1e30", "cpu", "memory", "gpu", "lic", "disk",
		"n1", "n2", "n3", "n4", "n1:b", "n9", "/r0", "/r1", "ssd", "own", "default", "single", "ml", "train", "ml.serve", "small", "minimum", "maximum",
		"s0", "s1", "ann", "bob", "cy", "root", "c1", "staff", "@staff", "*", "user", "admin", "node", "rack", "controller", "managed", "unmanaged",
		"fifo", "cap", "queue", "monday", "a", events.GPUModel, digest("a"), digest("e"), "\xff")
}

// vary changes one place in a value. Changing a good call gets much deeper than making one up.
func (c *choices) vary(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.String:
		v.SetString(c.word())
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(c.number())
	case v.CanUint():
		v.SetUint(uint64(c.number()))
	case c.below(16) == 15:
		v.SetZero()
	case kind == reflect.Struct && v.NumField() > 0:
		c.vary(v.Field(c.below(v.NumField())))
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		c.vary(v.Elem())
	case kind == reflect.Slice:
		at := c.below(v.Len() + 1)
		if at == v.Len() {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			v.Index(at).Set(v.Index(0))
		}
		c.vary(v.Index(at))
	case kind == reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key, value := reflect.ValueOf(c.word()), reflect.New(v.Type().Elem()).Elem()
		if old := v.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		c.vary(value)
		v.SetMapIndex(key, value)
	}
}

func (c *choices) call() call {
	made := pick(c, theTour().calls...)
	var copied events.Tagged
	check(events.DecodeResult(events.Encode(events.Tagged{Body: made.body}), &copied))
	made.body = copied.Body
	for range c.below(4) {
		c.vary(reflect.ValueOf(made.body).Elem())
	}
	if c.below(4) == 3 {
		made.from = pick(c, root, ann, bob, node("n1"), node("n2"), node("n3"), node("n4"), node("n1:b"))
	}
	return made
}

// FuzzApply sends varied calls through the leader, FSM and scheduler, from any point in the tour.
func FuzzApply(f *testing.F) {
	for i := range theTour().calls {
		f.Add([]byte{0, 0, byte(i), 1, byte(i), 1, 2, 3, 4, 0, 5, 2, 6, 7})
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		c, steps := choices(data), theTour().steps
		cluster := sim.New(steps[len(steps)-1-c.below(len(steps))].After)
		cluster.OnCommit = func(_ []byte, view *state.State) { check(view.Check()) }
		for step := uint64(1); len(c) > 0 && step <= 16; step++ {
			switch c.below(8) {
			case 5:
				cluster.Advance(pick(&c, time.Second, 10*time.Second, time.Minute, 2*time.Hour, 48*time.Hour))
			case 6:
				cluster.FailOver()
			case 7:
				cluster.Listen(pick(&c, time.Second, 5*time.Second), func() {})
			default:
				made := c.call()
				if err := cluster.Send(made.from, events.Ticket{Session: 2, Sequence: step}, made.body, nil); errors.Is(err, events.Internal) {
					t.Fatalf("%T %s from %s: %v", made.body, show(reflect.ValueOf(made.body)), made.from, err)
				}
			}
		}
	})
}

func FuzzClusterFile(f *testing.F) {
	f.Add(clusterFile)
	f.Add("queues: &a {x: {queues: *a}}")
	f.Add("groups: {a: &a [x,x,x,x], b: *a}\nmappings: [{queue: default}]")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		var config events.Config
		if yamlfile.Read(strings.NewReader(text), &config) != nil {
			return
		}
		cluster := sim.New(theTour().View())
		if err := cluster.Send(root, events.Ticket{Session: 2, Sequence: 1}, &events.Configure{Config: config}, nil); errors.Is(err, events.Internal) {
			t.Fatal(err)
		}
		check(cluster.View().Check())
	})
}
