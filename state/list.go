package state

import (
	"iter"

	"github.com/weft/weft/events"
)

// List is a chain of containers, linked by id through the containers themselves.
type List struct {
	Head, Tail events.ContainerID
	Len        int
}

// Link says which of a container's two pairs of links a list uses.
type Link int

// The links.
const (
	ByNode    Link = iota // Load.Live, and then Header.Ended
	ByRequest             // Request.Live, and then Request.Ended
)

func (s *State) push(list *List, link Link, id events.ContainerID, c *Container) {
	c.Prev[link], c.Next[link] = list.Tail, 0
	if list.Tail == 0 {
		list.Head = id
	} else {
		s.Containers.Edit(list.Tail).Next[link] = id
	}
	list.Tail = id
	list.Len++
}

func (s *State) unlink(list *List, link Link, c *Container) {
	prev, next := c.Prev[link], c.Next[link]
	if prev == 0 {
		list.Head = next
	} else {
		s.Containers.Edit(prev).Next[link] = next
	}
	if next == 0 {
		list.Tail = prev
	} else {
		s.Containers.Edit(next).Prev[link] = prev
	}
	list.Len--
}

// Walk yields a list's containers in order. The caller may end or drop the one
// that it was just given.
func (s *State) Walk(list List, link Link) iter.Seq2[events.ContainerID, *Container] {
	return func(yield func(events.ContainerID, *Container) bool) {
		for id := list.Head; id != 0; {
			c := s.Containers.Get(id)
			next := c.Next[link]
			if !yield(id, c) {
				return
			}
			id = next
		}
	}
}
