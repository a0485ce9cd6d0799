package packing

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/resources"
)

var everywhere = slices.Repeat([]uint64{math.MaxUint64}, 200)

func size(cpu, gpu int64) *resources.Vector { return &resources.Vector{0: cpu, resources.GPU: gpu} }

func host(model string, cpu int64, devices ...int16) *Node {
	return &Node{Free: *size(cpu, 0), Devices: devices, Model: model}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func TestBest(t *testing.T) {
	var none *Mix
	for _, c := range []struct {
		name    string
		mix     *Mix
		nodes   []*Node
		size    *resources.Vector
		id      uint32
		devices uint64
	}{
		{"no nodes", none, nil, size(1, 500), 0, 0},
		{"a share does not span devices", none, []*Node{host("", 8, 400, 400)}, size(1, 500), 0, 0},
		{"whole devices are untouched ones", none, []*Node{host("", 8, 999, 1000, 0, 1000, 1000)}, size(1, 2000), 1, 0b1010},
		{"an overdrawn type stops only those that need it", none, []*Node{host("", -1, 1000)}, size(0, 1000), 1, 1},
		{"ties go to the lowest", none, []*Node{nil, host("", 8, 1000, 1000), host("", 8, 1000, 1000)}, size(1, 500), 2, 1},
		{"tightest device", none, []*Node{host("", 8, 1000), host("", 8, 1000, 700, 600, 400)}, size(1, 500), 2, 0b100},
		{"tightest node", none, []*Node{host("", 8, 1000, 1000), host("", 8, 0, 1000)}, size(1, 1000), 2, 0b10},
		{"leaves a remainder that is in demand", none.Add(size(1, 400), nil, 10),
			[]*Node{host("", 99, 500, 700)}, size(1, 300), 1, 0b10},
		{"keeps a whole node for large tasks", none.Add(size(1, 2000), nil, 10),
			[]*Node{host("", 99, 1000, 1000), host("", 99, 1000, 1000, 1000)}, size(1, 1000), 2, 1},
		{"keeps the CPU that free devices will need", none.Add(size(8, 1000), nil, 10),
			[]*Node{host("", 16, 1000, 1000), host("", 99, 1000, 1000, 1000)}, size(8, 0), 2, 0},
		{"stays off a scarce model", none.Add(size(1, 1000), []string{"T4"}, 10),
			[]*Node{host("T4", 99, 1000), host("A10", 99, 1000, 1000)}, size(1, 1000), 2, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			var p Packer
			p.SetMix(c.mix)
			for i, n := range c.nodes {
				p.SetNode(uint32(i+1), n)
			}
			if id, devices := p.Best(c.size, everywhere); id != c.id || devices != c.devices {
				t.Errorf("got node %d, devices %b; want node %d, devices %b", id, devices, c.id, c.devices)
			}
		})
	}
}

// scan is Best with no groups, caches or running totals.
func scan(nodes []*Node, mix *Mix, size *resources.Vector, among []uint64) (best uint32, devices uint64) {
	var demand Demand
	if mix != nil {
		demand = *mix.Published
	}
	var m market
	for _, n := range nodes {
		if n != nil {
			number := m.number(n.Model)
			m.supply[number] += roomOf(n).gpu
		}
	}
	f, t, lowest := forecastOf(demand.Shapes), taskOf(size), int64(noFit)
	prices := m.quote(&demand, t.gpu)
	for id, n := range nodes {
		if n == nil || id/64 >= len(among) || among[id/64]>>(id%64)&1 == 0 {
			continue
		}
		r := roomOf(n)
		cost, taken := f.place(&t, &r, f.worth(&r.free, r.devices[:r.count]))
		if cost != noFit && cost+prices[m.number(n.Model)] < lowest {
			lowest, best, devices = cost+prices[m.number(n.Model)], uint32(id), taken
		}
	}
	return best, devices
}

// take subtracts a placement from n and reports whether it was a valid one.
func take(n *Node, size *resources.Vector, devices uint64) bool {
	rest, gpu := *size, size[resources.GPU]
	rest[resources.GPU] = 0
	ok, share := rest.Fits(&n.Free) && n.Free.Sub(&rest), min(gpu, wholeDevice)
	for ; devices != 0; devices &= devices - 1 {
		free := &n.Devices[bits.TrailingZeros64(devices)]
		*free, gpu = *free-int16(share), gpu-share
		ok = ok && *free >= 0
	}
	return ok && gpu == 0
}

func TestBestAgreesWithAScan(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		scale := pick[int64](random, 1, 1<<30, math.MaxInt64/100)
		variety := pick[int64](random, 2, 30) // the latter overflows the cache and the mix
		var p Packer
		var mix *Mix
		nodes := make([]*Node, 150)
		for step := range 3000 {
			size := &resources.Vector{
				0: random.Int64N(variety) * scale, 9: random.Int64N(variety) * scale,
				resources.GPU: pick[int64](random, 0, 1, 250, 470, 999, 1000, 1000, 2000, 64000, math.MaxInt64),
			}
			id := 1 + random.IntN(min(step+1, len(nodes)-1))
			switch action := random.IntN(100); {
			case action < 20:
				nodes[id] = &Node{
					Free:    resources.Vector{0: pick(random, math.MinInt64, 40*scale, math.MaxInt64), 9: 100 * scale},
					Devices: slices.Repeat([]int16{wholeDevice}, pick(random, 0, 1, 2, 8, 64)),
					Model:   pick(random, "", "a", "b"),
				}
			case action < 25:
				nodes[id] = nil
			case action < 50:
				mix = mix.Add(size, pick(random, nil, []string{"a"}, []string{"a", "b"}, []string{"z"}), pick(random, 0, 1, 9, math.MaxInt))
				p.SetMix(pick(random, mix, decoded(t, mix)))
			case step%1000 == 999:
				mix = nil
				p.SetMix(nil)
			default:
				among := pick(random, everywhere, []uint64{random.Uint64(), random.Uint64()})
				got, devices := p.Best(size, among)
				if want, wantDevices := scan(nodes, mix, size, among); got != want || devices != wantDevices {
					t.Fatalf("seed %d, step %d: got node %d, devices %b; want %d, %b", seed, step, got, devices, want, wantDevices)
				}
				if id = int(got); id != 0 && !take(nodes[id], size, devices) {
					t.Fatalf("seed %d, step %d: %v does not fit on node %d, devices %b", seed, step, size, id, devices)
				}
			}
			if id != 0 {
				p.SetNode(uint32(id), nodes[id])
			}
		}
		if len(p.groups) > len(nodes) || len(p.sheets.bySize) > maxSheets {
			t.Errorf("seed %d: kept %d groups and %d sheets", seed, len(p.groups), len(p.sheets.bySize))
		}
	}
}

// BenchmarkPlace learns from and places one task, filling a cluster again and again.
func BenchmarkPlace(b *testing.B) {
	for _, count := range []int{1200, 10000} {
		for _, variety := range []int{100, 5000} {
			b.Run(fmt.Sprintf("nodes=%d/sizes=%d", count, variety), func(b *testing.B) {
				random := rand.New(rand.NewPCG(1, 0))
				sizes := make([]*resources.Vector, variety)
				for i := range sizes {
					sizes[i] = size(2000+random.Int64N(16000), pick[int64](random, 0, 250, 470, 810, 1000, 1000, 1000, 2000))
					sizes[i][1] = (4 + random.Int64N(60)) << 30
				}
				var p Packer
				var mix *Mix
				nodes := make([]*Node, count+1)
				for step := 0; b.Loop(); step++ {
					for id := 1; id <= count && step%(7*count) == 0; id++ {
						nodes[id] = host("", 96000, slices.Repeat([]int16{wholeDevice}, 2+id%2*6)...)
						nodes[id].Free[1] = 384 << 30
						p.SetNode(uint32(id), nodes[id])
					}
					size := pick(random, sizes...)
					mix = mix.Add(size, nil, 1)
					p.SetMix(mix)
					if id, devices := p.Best(size, everywhere); id != 0 {
						take(nodes[id], size, devices)
						p.SetNode(id, nodes[id])
					}
				}
			})
		}
	}
}
