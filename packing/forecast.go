package packing

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/weft/weft/resources"
)

const (
	maxTypical    = 32  // shapes that a node is judged by
	presumedWhole = 256 // the most votes that whole devices get without being asked for
)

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
	var total, shares int64
	for _, s := range shapes {
		if total += s.votes(); s.Size[resources.GPU] < wholeDevice {
			shares += s.votes()
		}
	}
	// A few shares are no proof that nobody will want a whole device. Without
	// this they would each open a new one, to leave no small remainder.
	if expected := min(shares/3+1, presumedWhole) - (total - shares); expected > 0 && shares > 0 {
		shapes = append(shapes, &Shape{Tasks: expected, Size: resources.Vector{resources.GPU: wholeDevice}})
		total += expected
	}
	f := make(forecast, len(shapes))
	for i, s := range shapes {
		f[i] = typical{taskOf(&s.Size), s.votes() * unit / total}
	}
	slices.SortStableFunc(f, func(a, b typical) int { return cmp.Compare(a.gpu, b.gpu) })
	return f
}

// votes favours shares, because they are what can fill a node's last gaps.
func (s *Shape) votes() int64 {
	if s.Size[resources.GPU] < wholeDevice {
		return 3 * s.Tasks
	}
	return s.Tasks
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
