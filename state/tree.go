package state

import (
	"iter"

	"github.com/google/btree"
)

const treeDegree = 12

type ordered[T any] interface{ compare(T) int }

// Tree is an ordered set that is copied on write, like a Table.
type Tree[T ordered[T]] struct {
	items  *btree.BTreeG[T]
	shared bool
}

// Len returns the number of items.
func (t *Tree[T]) Len() int {
	if t.items == nil {
		return 0
	}
	return t.items.Len()
}

// Get returns the item that has the key of probe.
func (t *Tree[T]) Get(probe T) (item T, found bool) {
	if t.items == nil {
		return item, false
	}
	return t.items.Get(probe)
}

// First returns the first item that is not before probe.
func (t *Tree[T]) First(probe T) (first T, found bool) {
	for item := range t.From(probe) {
		return item, true
	}
	return first, false
}

// From yields, in order, the items that are not before probe. The tree must
// not change meanwhile.
func (t *Tree[T]) From(probe T) iter.Seq[T] {
	return func(yield func(T) bool) {
		if t.items != nil {
			t.items.AscendGreaterOrEqual(probe, yield)
		}
	}
}

// All yields every item in order.
func (t *Tree[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		if t.items != nil {
			t.items.Ascend(yield)
		}
	}
}

// Put adds an item, replacing any with its key.
func (t *Tree[T]) Put(item T) { t.own().ReplaceOrInsert(item) }

// Delete removes the item that has the key of probe.
func (t *Tree[T]) Delete(probe T) { t.own().Delete(probe) }

func (t *Tree[T]) own() *btree.BTreeG[T] {
	switch {
	case t.items == nil:
		t.items = btree.NewG(treeDegree, func(a, b T) bool { return a.compare(b) < 0 })
	case t.shared:
		// Clone writes to its receiver, which readers may hold, so it gets a copy.
		t.items = clone(t.items).Clone()
	}
	t.shared = false
	return t.items
}

func (t *Tree[T]) fork() { t.shared = true }
