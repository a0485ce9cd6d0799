package packing

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/resources"
)

const (
	wholeDevice = 1000
	maxDevices  = 64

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
