package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// PartitionID identifies a Partition.
type PartitionID uint32

// DefaultPartition holds the nodes that have no label.
const DefaultPartition PartitionID = 0

// Partition is the set of nodes that share a label, and their totals.
type Partition struct {
	Label       string
	Shared      bool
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

// Partition returns a partition that exists.
func (s *State) Partition(id PartitionID) Partition { return *s.partitions.Get(id) }

// PartitionNamed returns the partition of a label.
func (s *State) PartitionNamed(label string) (PartitionID, bool) {
	for id, partition := range s.partitions.All() {
		if partition.Label == label {
			return id, true
		}
	}
	return DefaultPartition, false
}

// LabelCount returns the number of labels.
func (s *State) LabelCount() int { return s.partitions.Len() - 1 }

// DefineLabel makes a label, or changes whether it is shared.
func (s *State) DefineLabel(label string, shared bool) {
	id, found := s.PartitionNamed(label)
	for !found && s.partitions.Get(id) != nil {
		id++
	}
	partition := s.partitions.Edit(id)
	partition.Label, partition.Shared = label, shared
	s.Mix(uint64(id))
}

// RemoveLabel removes a label. Its nodes are left with none, even agents whose
// host has another.
func (s *State) RemoveLabel(id PartitionID) {
	label := s.partitions.Get(id).Label
	for _, setting := range slices.Collect(s.Settings.All()) {
		if setting.Label == label {
			setting.Label = ""
			s.PutSetting(setting)
		}
	}
	s.partitions.Delete(id)
}

// member lists the nodes of each partition by rack.
type member struct {
	Partition PartitionID
	Rack      string
	Node      events.NodeID
}

func (a member) compare(b member) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), strings.Compare(a.Rack, b.Rack), cmp.Compare(a.Node, b.Node))
}

// Members yields a partition's nodes, active or not: all, or those of one rack.
func (s *State) Members(partition PartitionID, rack string) iter.Seq[events.NodeID] {
	return func(yield func(events.NodeID) bool) {
		for m := range s.members.From(member{Partition: partition, Rack: rack}) {
			if m.Partition != partition || rack != "" && m.Rack != rack || !yield(m.Node) {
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
