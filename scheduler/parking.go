package scheduler

import (
	"slices"

	"github.com/weft/weft/resources"
)

const maxUseless = 32

// parking holds the classes that fit on no node, until a node gains enough
// room for them. However many wait, a gain that helps none of them costs a few
// comparisons.
type parking struct {
	classes []*class
	useless []resources.Vector // amounts of room that no parked class fits in
}

func (p *parking) add(c *class) {
	c.parkedAt = len(p.classes)
	p.classes = append(p.classes, c)
	for i := len(p.useless) - 1; i >= 0; i-- {
		if c.size.Fits(&p.useless[i]) {
			p.useless = slices.Delete(p.useless, i, i+1)
		}
	}
}

func (p *parking) remove(c *class) {
	last := len(p.classes) - 1
	p.classes[c.parkedAt] = p.classes[last]
	p.classes[c.parkedAt].parkedAt = c.parkedAt
	p.classes[last] = nil
	p.classes, c.parkedAt = p.classes[:last], notParked
}

// release takes out the classes that fit in free, and passes them to wake.
func (p *parking) release(free *resources.Vector, wake func(*class)) {
	if len(p.classes) == 0 {
		return
	}
	for i := range p.useless {
		if free.Fits(&p.useless[i]) {
			return
		}
	}
	for i := len(p.classes) - 1; i >= 0; i-- {
		if c := p.classes[i]; c.size.Fits(free) {
			p.remove(c)
			wake(c)
		}
	}
	p.useless = slices.DeleteFunc(p.useless, func(v resources.Vector) bool { return v.Fits(free) })
	if len(p.useless) == maxUseless {
		p.useless = slices.Delete(p.useless, 0, 1)
	}
	p.useless = append(p.useless, *free)
}
