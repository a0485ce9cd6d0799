package state

import (
	"iter"
	"math/bits"
)

const (
	pageBits   = 5
	pageSize   = 1 << pageBits
	branchBits = 6
	branchSize = 1 << branchBits
)

// Table maps dense ids to values. It is a trie of small pages, each copied on
// its first write after a fork, so a fork costs nothing and shares the rest.
type Table[ID ~uint32 | ~uint64, T comparable] struct {
	owner  *owner // marks the parts that this table may change in place
	root   *branch[T]
	height int // levels of branches below the root
	length int
}

type owner struct{ _ byte }

// A branch holds pages at the lowest level and branches above it.
type branch[T any] struct {
	owner *owner
	used  uint64
	kids  *[branchSize]*branch[T]
	pages *[branchSize]*page[T]
}

// The owner comes first so that the collector scans one word of a page of
// pointer-free values.
type page[T any] struct {
	owner  *owner
	used   uint32
	values [pageSize]T
}

func shift(level int) int { return pageBits + level*branchBits }

func slot(id uint64, level int) uint64 { return id >> shift(level) % branchSize }

// Len returns the number of values.
func (t *Table[ID, T]) Len() int { return t.length }

// Get returns the value at id, or nil. Callers must not change it.
func (t *Table[ID, T]) Get(id ID) *T {
	if p := t.page(uint64(id)); p != nil && p.used&(1<<(id%pageSize)) != 0 {
		return &p.values[id%pageSize]
	}
	return nil
}

func (t *Table[ID, T]) page(id uint64) *page[T] {
	if b := t.branch(id, 0); b != nil {
		return b.pages[slot(id, 0)]
	}
	return nil
}

// branch returns the branch at a level that covers id, or nil.
func (t *Table[ID, T]) branch(id uint64, level int) *branch[T] {
	if level > t.height || id>>shift(t.height+1) != 0 {
		return nil
	}
	b := t.root
	for l := t.height; l > level && b != nil; l-- {
		b = b.kids[slot(id, l)]
	}
	return b
}

// Edit returns the value at id for changing, adding a zero value if there is
// none. The pointer is good until the table is forked.
func (t *Table[ID, T]) Edit(id ID) *T {
	for uint64(id)>>shift(t.height+1) != 0 {
		t.height++
		if t.root != nil {
			t.root = &branch[T]{used: 1, kids: &[branchSize]*branch[T]{t.root}}
		}
	}
	p := t.ownPage(uint64(id))
	if bit := uint32(1) << (id % pageSize); p.used&bit == 0 {
		p.used |= bit
		t.length++
	}
	return &p.values[id%pageSize]
}

func (t *Table[ID, T]) ownPage(id uint64) *page[T] {
	if t.owner == nil {
		t.owner = new(owner)
	}
	link := &t.root
	for level := t.height; ; level-- {
		if *link == nil || (*link).owner != t.owner {
			*link = (*link).copyFor(t.owner, level)
		}
		b, i := *link, slot(id, level)
		b.used |= 1 << i
		if level > 0 {
			link = &b.kids[i]
			continue
		}
		if b.pages[i] == nil || b.pages[i].owner != t.owner {
			b.pages[i] = clone(b.pages[i])
			b.pages[i].owner = t.owner
		}
		return b.pages[i]
	}
}

func (b *branch[T]) copyFor(o *owner, level int) *branch[T] {
	c := clone(b)
	c.owner = o
	if level > 0 {
		c.kids = clone(c.kids)
	} else {
		c.pages = clone(c.pages)
	}
	return c
}

// clone copies what p points to, or makes a zero value if p is nil.
func clone[T any](p *T) *T {
	c := new(T)
	if p != nil {
		*c = *p
	}
	return c
}

// Delete removes the value at id, and any page or branch that this empties.
func (t *Table[ID, T]) Delete(id ID) {
	if t.Get(id) == nil {
		return
	}
	var zero T
	p := t.ownPage(uint64(id))
	p.values[id%pageSize] = zero
	p.used &^= 1 << (id % pageSize)
	t.length--
	for level, empty := 0, p.used == 0; empty && level <= t.height; level++ {
		b, i := t.branch(uint64(id), level), slot(uint64(id), level)
		if level > 0 {
			b.kids[i] = nil
		} else {
			b.pages[i] = nil
		}
		b.used &^= 1 << i
		empty = b.used == 0
	}
}

// All yields every value in order of id.
func (t *Table[ID, T]) All() iter.Seq2[ID, *T] { return t.From(0) }

// From yields, in order, the values whose id is at least first.
func (t *Table[ID, T]) From(first ID) iter.Seq2[ID, *T] {
	return func(yield func(ID, *T) bool) {
		t.walk(&Table[ID, T]{}, t.root, t.height, 0, uint64(first), func(base uint64, p, _ *page[T]) bool {
			for used := p.used; used != 0; used &= used - 1 {
				i := bits.TrailingZeros32(used)
				if id := ID(base) + ID(i); id >= first && !yield(id, &p.values[i]) {
					return false
				}
			}
			return true
		})
	}
}

// Changed yields the ids whose value was added, changed or removed since old.
// It skips the pages that the two share, so its cost follows the change.
func (t *Table[ID, T]) Changed(old *Table[ID, T]) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		visit := func(removals bool) func(base uint64, p, other *page[T]) bool {
			return func(base uint64, p, other *page[T]) bool {
				for used := p.used; used != 0; used &= used - 1 {
					i := bits.TrailingZeros32(used)
					alone := other == nil || other.used&(1<<i) == 0
					if (alone || !removals && p.values[i] != other.values[i]) && !yield(ID(base)+ID(i)) {
						return false
					}
				}
				return true
			}
		}
		_ = t.walk(old, t.root, t.height, 0, 0, visit(false)) && old.walk(t, old.root, old.height, 0, 0, visit(true))
	}
}

// walk visits the pages under b that reach first and that other does not
// share, each with its counterpart in other.
func (t *Table[ID, T]) walk(other *Table[ID, T], b *branch[T], level int, base, first uint64, visit func(uint64, *page[T], *page[T]) bool) bool {
	twin := other.branch(base, level)
	if b == nil || b == twin {
		return true
	}
	for used := b.used; used != 0; used &= used - 1 {
		i := bits.TrailingZeros64(used)
		start := base + uint64(i)<<shift(level)
		more := true
		switch {
		case start+1<<shift(level) <= first:
		case level > 0:
			more = t.walk(other, b.kids[i], level-1, start, first, visit)
		case twin == nil:
			more = visit(start, b.pages[i], nil)
		case twin.pages[i] != b.pages[i]:
			more = visit(start, b.pages[i], twin.pages[i])
		}
		if !more {
			return false
		}
	}
	return true
}

func (t *Table[ID, T]) fork() { t.owner = nil }
