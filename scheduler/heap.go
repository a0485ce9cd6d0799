package scheduler

import "container/heap"

// ranked is an item that knows its order and its place in a pile.
type ranked[T any] interface {
	before(T) bool
	place() *int
}

// pile is a heap from which any item can be removed.
type pile[T ranked[T]] []T

func (p *pile[T]) add(item T)    { heap.Push(p, item) }
func (p *pile[T]) remove(item T) { heap.Remove(p, *item.place()) }
func (p *pile[T]) fix(item T)    { heap.Fix(p, *item.place()) }

func (p *pile[T]) Len() int           { return len(*p) }
func (p *pile[T]) Less(i, j int) bool { return (*p)[i].before((*p)[j]) }

func (p *pile[T]) Swap(i, j int) {
	items := *p
	items[i], items[j] = items[j], items[i]
	*items[i].place(), *items[j].place() = i, j
}

func (p *pile[T]) Push(item any) {
	*item.(T).place() = len(*p)
	*p = append(*p, item.(T))
}

func (p *pile[T]) Pop() any {
	var zero T
	last := len(*p) - 1
	(*p)[last] = zero
	*p = (*p)[:last]
	return nil
}

// seat is embedded in items to hold their place.
type seat struct{ at int }

func (s *seat) place() *int { return &s.at }
