package packing

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/resources"
)

// Node is what is free on a node with GPUs.
type Node struct {
	Free    resources.Vector // the GPU slot is ignored; amounts may be negative
	Devices []int16          // free thousandths of each device, at most 64; 0 for a faulty one
	Model   string
}

// Packer places tasks on the nodes it is told about. The zero value is ready.
// It is not safe for concurrent use.
type Packer struct {
	demand   Demand
	forecast forecast
	market   market
	nodes    []node // by id, in whole words of 64
	groups   map[room]*group
	sheets   sheets
	queries  uint64
}

type node struct {
	group *group // nil if there is no such node
	model int
}

// group is shared by nodes with the same room, so that it is costed once.
type group struct {
	room  room
	nodes int
	worth int64 // under the current forecast; negative until it is needed
	cost  int64 // of the task in the query below
	query uint64
}

// SetMix sets the demand to plan for. It is cheap unless the mix has been
// published again.
func (p *Packer) SetMix(m *Mix) {
	var demand Demand
	if m != nil && m.Published != nil {
		demand = *m.Published
	}
	same := slices.EqualFunc(p.demand.Shapes, demand.Shapes, func(a, b *Shape) bool { return a == b || *a == *b })
	p.demand = demand
	if same {
		return
	}
	p.forecast = forecastOf(demand.Shapes)
	p.sheets.forgetAll()
	for _, n := range p.nodes {
		if n.group != nil {
			n.group.worth = -1
		}
	}
}

// SetNode records a copy of what is free on a node, or removes the node if n is
// nil. Ids are dense from 1.
func (p *Packer) SetNode(id uint32, n *Node) {
	for len(p.nodes) <= int(id) {
		p.nodes = append(p.nodes, make([]node, 64)...)
	}
	old := p.nodes[id]
	var next node
	if n != nil {
		next = node{p.join(roomOf(n)), p.market.number(n.Model)}
		p.market.supply[next.model] += next.group.room.gpu
	}
	if old.group != nil {
		p.market.supply[old.model] -= old.group.room.gpu
		p.leave(old.group)
	}
	p.nodes[id] = next
	if next.group != old.group {
		p.sheets.forget(id)
	}
}

func (p *Packer) join(r room) *group {
	g := p.groups[r]
	if g == nil {
		if p.groups == nil {
			p.groups = map[room]*group{}
		}
		g = &group{room: r, worth: -1}
		p.groups[r] = g
	}
	g.nodes++
	return g
}

func (p *Packer) leave(g *group) {
	if g.nodes--; g.nodes == 0 {
		delete(p.groups, g.room)
	}
}

// Best returns the best node for size among those whose bit is set (bit id%64
// of word id/64), and a mask of the devices to take there. The id is 0 if size
// fits on none. Best reserves nothing: follow it with SetNode.
func (p *Packer) Best(size *resources.Vector, among []uint64) (id uint32, devices uint64) {
	p.queries++
	among = among[:min(len(among), len(p.nodes)/64)]
	sheet := p.sheets.of(size, len(among))
	prices := p.market.quote(&p.demand, sheet.task.gpu)
	lowest := int64(noFit)
	for w, wanted := range among {
		page, nodes := &sheet.pages[w], p.nodes[w*64:][:64]
		for rest := wanted &^ page.known; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(rest)
			page.set(i, p.cost(&sheet.task, nodes[i].group))
		}
		for rest := wanted & page.fits; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(rest)
			if cost := page.costs[i] + prices[nodes[i].model]; cost < lowest {
				lowest, id = cost, uint32(w*64+i)
			}
		}
	}
	if id != 0 {
		_, devices = p.forecast.place(&sheet.task, &p.nodes[id].group.room, 0)
	}
	return id, devices
}

func (p *Packer) cost(t *task, g *group) int64 {
	if g == nil || g.room.gpu < t.gpu {
		return noFit
	}
	if g.worth < 0 {
		g.worth = p.forecast.worth(&g.room.free, g.room.devices[:g.room.count])
	}
	if g.query != p.queries {
		g.query = p.queries
		g.cost, _ = p.forecast.place(t, &g.room, g.worth)
	}
	return g.cost
}
