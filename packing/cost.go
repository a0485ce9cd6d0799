package packing

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/resources"
)

const (
	wholeDevice = 1000
	maxDevices  = 64
	maxTypical  = 32

	// unit is the cost of losing a thousandth of a GPU that every task could use.
	unit  = 1 << 16
	noFit = math.MaxInt64
)

// room is what is free on a node. No amount is negative.
type room struct {
	free    resources.Vector // without GPU
	devices [maxDevices]int16
	count   int   // of devices
	gpu     int64 // free on all of them
}

func roomOf(n *Node) room {
	r := room{free: resources.Max(n.Free, resources.Vector{}), count: min(len(n.Devices), maxDevices)}
	r.free[resources.GPU] = 0
	for i, free := range n.Devices[:r.count] {
		r.devices[i] = min(max(free, 0), wholeDevice)
		r.gpu += int64(r.devices[i])
	}
	return r
}

// task is a size, in the form that is quickest to try on many nodes.
type task struct {
	needs   []need // all but GPU
	gpu     int64
	devices int   // how many
	share   int16 // of each
}

type need struct {
	slot   int
	amount int64
}

func taskOf(size *resources.Vector) task {
	var t task
	for slot, amount := range size {
		switch {
		case amount <= 0:
		case slot == resources.GPU:
			t.gpu = min(amount, (maxDevices+1)*wholeDevice)
			t.devices, t.share = int((t.gpu+wholeDevice-1)/wholeDevice), int16(min(t.gpu, wholeDevice))
		default:
			t.needs = append(t.needs, need{slot, amount})
		}
	}
	return t
}

// forecast is the commonest shapes of a demand, in order of GPU.
type forecast []typical

type typical struct {
	task
	weight int64 // those of a forecast add up to about unit
}

func forecastOf(shapes []*Shape) forecast {
	shapes = slices.Clone(shapes)
	slices.SortStableFunc(shapes, func(a, b *Shape) int { return cmp.Compare(b.Tasks, a.Tasks) })
	shapes = shapes[:min(len(shapes), maxTypical)]
	var total int64
	for _, s := range shapes {
		total += s.Tasks
	}
	f := make(forecast, len(shapes))
	for i, s := range shapes {
		f[i] = typical{taskOf(&s.Size), s.Tasks * unit / total}
	}
	slices.SortStableFunc(f, func(a, b typical) int { return cmp.Compare(a.gpu, b.gpu) })
	return f
}

// worth is how much of the free GPU a typical task could use.
func (f forecast) worth(free *resources.Vector, devices []int16) int64 {
	var worth, gpu, open int64
	for i := range f {
		t := &f[i]
		if t.gpu != gpu {
			if gpu, open = t.gpu, t.open(devices); open == 0 {
				break // and nothing larger fits either
			}
		}
		worth += t.weight * t.usable(free, open)
	}
	return worth
}

// open is the GPU free on devices that could hold t, or 0 if they are too few.
func (t *task) open(devices []int16) int64 {
	var open int64
	for _, free := range devices {
		if free >= t.share {
			open += int64(free)
		}
	}
	if open < t.gpu {
		return 0
	}
	return open
}

// usable is how much of the open GPU tasks like t could use. Half of it counts
// if one task fits. The other half counts as far as the other resources would
// feed such tasks, with some slack because lighter ones will come too.
func (t *task) usable(free *resources.Vector, open int64) int64 {
	fed, perTask := uint64(open), uint64(t.gpu+t.gpu/2)
	for _, n := range t.needs {
		if free[n.slot] < n.amount {
			return 0
		}
		// fed = min(fed, perTask*free/amount), dividing only when it binds.
		haveHigh, haveLow := bits.Mul64(perTask, uint64(free[n.slot]))
		wantHigh, wantLow := bits.Mul64(fed, uint64(n.amount))
		if haveHigh < wantHigh || haveHigh == wantHigh && haveLow < wantLow {
			fed, _ = bits.Div64(haveHigh, haveLow, uint64(n.amount))
		}
	}
	return (open + int64(fed)) / 2
}

// place returns the cost of t's cheapest placement in r, whose worth is given,
// and the devices that it takes. The cost is noFit if there is none.
func (f forecast) place(t *task, r *room, worth int64) (cost int64, taken uint64) {
	free, scratch := r.free, r.devices
	for _, n := range t.needs {
		if free[n.slot] -= n.amount; free[n.slot] < 0 {
			return noFit, 0
		}
	}
	devices := scratch[:r.count]
	// Free GPU, on the node and above all on a shared device, costs a trifle, so
	// that the tightest fit wins where the forecast has no preference.
	base := worth + r.gpu
	if t.devices != 1 {
		for i := range devices {
			if devices[i] == wholeDevice && bits.OnesCount64(taken) < t.devices {
				devices[i], taken = 0, taken|1<<i
			}
		}
		if bits.OnesCount64(taken) < t.devices {
			return noFit, 0
		}
		return base - f.worth(&free, devices), taken
	}
	cost = noFit
	for i, before := range devices {
		if before < t.share || slices.Contains(devices[:i], before) {
			continue
		}
		devices[i] -= t.share
		if c := base + maxDevices*int64(before) - f.worth(&free, devices); c < cost {
			cost, taken = c, 1<<i
		}
		devices[i] = before
	}
	return cost, taken
}
