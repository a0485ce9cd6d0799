package state

import (
	"iter"

	"github.com/weft/weft/resources"
)

// PartitionID identifies a Partition.
type PartitionID uint32

// DefaultPartition holds the nodes that have no label.
const DefaultPartition PartitionID = 0

// Partition is the set of nodes that share a label, and their totals.
type Partition struct {
	Label       string
	ActiveNodes int
	Capacity    resources.Vector
	Used        resources.Vector
}

func (p *Partition) add(node *Node, used *resources.Vector) {
	capacity := node.Capacity()
	must(p.Capacity.Add(&capacity) && p.Used.Add(used))
	if node.Active() {
		p.ActiveNodes++
	}
}

func (p *Partition) remove(node *Node, used *resources.Vector) {
	capacity := node.Capacity()
	must(p.Capacity.Sub(&capacity) && p.Used.Sub(used))
	if node.Active() {
		p.ActiveNodes--
	}
}

// Partitions yields a copy of every partition.
func (s *State) Partitions() iter.Seq2[PartitionID, Partition] {
	return func(yield func(PartitionID, Partition) bool) {
		for id, partition := range s.partitions.All() {
			if !yield(id, *partition) {
				return
			}
		}
	}
}

// Capacity returns the capacity of the whole cluster.
func (s *State) Capacity() (total resources.Vector) {
	for _, partition := range s.partitions.All() {
		must(total.Add(&partition.Capacity))
	}
	return total
}
