package packing

import "github.com/weft/weft/resources"

// maxSheets bounds the cache at about 2 KiB a node.
const maxSheets = 256

// sheets remembers what recent sizes cost on each node, before model prices.
type sheets struct {
	bySize map[resources.Vector]*sheet
	all    []*sheet
	clock  uint64
}

type sheet struct {
	size  resources.Vector
	task  task
	used  uint64 // when, by the clock
	pages []page
}

// page covers 64 nodes, with one bit of each mask for each.
type page struct {
	known, fits uint64
	costs       [64]int64
}

func (p *page) set(i int, cost int64) {
	p.known, p.fits, p.costs[i] = p.known|1<<i, p.fits&^(1<<i), cost
	if cost != noFit {
		p.fits |= 1 << i
	}
}

// of returns the sheet for a size, with at least so many pages.
func (c *sheets) of(size *resources.Vector, pages int) *sheet {
	s := c.bySize[*size]
	if s == nil {
		s = c.blank()
		s.size, s.task = *size, taskOf(size)
		c.bySize[*size] = s
	}
	c.clock++
	s.used = c.clock
	if missing := pages - len(s.pages); missing > 0 {
		s.pages = append(s.pages, make([]page, missing)...)
	}
	return s
}

// blank returns a new sheet or, at the limit, the least recently used, wiped.
func (c *sheets) blank() *sheet {
	if c.bySize == nil {
		c.bySize = map[resources.Vector]*sheet{}
	}
	if len(c.all) < maxSheets {
		c.all = append(c.all, &sheet{})
		return c.all[len(c.all)-1]
	}
	least := c.all[0]
	for _, s := range c.all {
		if s.used < least.used {
			least = s
		}
	}
	delete(c.bySize, least.size)
	least.pages = least.pages[:0]
	return least
}

func (c *sheets) forget(id uint32) {
	for _, s := range c.all {
		if int(id/64) < len(s.pages) {
			s.pages[id/64].known &^= 1 << (id % 64)
		}
	}
}

func (c *sheets) forgetAll() {
	for _, s := range c.all {
		s.pages = s.pages[:0]
	}
}
