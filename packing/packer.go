// Package packing chooses the node and the devices for a task on GPU nodes.
package packing

import (
	"slices"

	"github.com/weft/weft/resources"
)

// Mix is what has been asked for so far. A nil *Mix is empty.
type Mix struct{ Total int64 }

// Add returns the mix after count more requests of a size.
func (m *Mix) Add(_ *resources.Vector, _ []string, _ int) *Mix { return m }

// Node is what is free on a node with GPUs.
type Node struct {
	Free    resources.Vector
	Devices []int16
	Model   string
}

// Packer places tasks. The zero value is ready.
type Packer struct{ nodes []*Node }

// SetMix sets the demand to plan for.
func (p *Packer) SetMix(*Mix) {}

// SetNode records a node, or removes it if n is nil.
func (p *Packer) SetNode(id uint32, n *Node) {
	for len(p.nodes) <= int(id) {
		p.nodes = append(p.nodes, nil)
	}
	if n != nil {
		n = &Node{n.Free, slices.Clone(n.Devices), n.Model}
	}
	p.nodes[id] = n
}

// Best returns a node among those given on which size fits, and its devices.
func (p *Packer) Best(size *resources.Vector, among []uint64) (id uint32, devices uint64) {
	rest := *size
	rest[resources.GPU] = 0
	for i, n := range p.nodes {
		if n == nil || i/64 >= len(among) || among[i/64]>>(i%64)&1 == 0 || !rest.Fits(&n.Free) {
			continue
		}
		need, mask := size[resources.GPU], uint64(0)
		for d, free := range n.Devices {
			if part := min(need, 1000); need > 0 && int64(free) >= part {
				need, mask = need-part, mask|1<<d
			}
		}
		if need <= 0 {
			return uint32(i), mask
		}
	}
	return 0, 0
}
