package packing

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/resources"
)

const (
	maxShapes    = 64
	maxModelSets = 32
	maxSetSize   = 16   // a task that accepts more models than this counts as accepting any
	maxCount     = 128  // the most tasks that one request counts for
	halfLife     = 2048 // tasks
)

// Mix is the GPU demand seen so far, favouring the recent. It is immutable and
// of bounded size, and its fields are exported only to be stored. A nil *Mix is
// empty.
type Mix struct {
	Latest Demand
	// Published is the earlier value of Latest that packing goes by. It changes
	// seldom, because each change makes a Packer score every node again.
	Published   *Demand
	Unpublished int64 // tasks added since
}

// Demand counts tasks by size, and the GPU they want by acceptable model.
type Demand struct {
	Shapes     []*Shape
	ModelSets  []*ModelSet
	Tasks, GPU int64
}

// Shape stands for tasks that want the same GPU and roughly the same of the rest.
type Shape struct {
	Class uint64
	Tasks int64
	Size  resources.Vector // their mean
}

// ModelSet is the GPU wanted by tasks that accept only these models.
type ModelSet struct {
	Models []string
	GPU    int64
}

// Add returns the mix after a request for count tasks of a size, on any of the
// given GPU models or, if there are none, on any at all. It keeps models.
func (m *Mix) Add(size *resources.Vector, models []string, count int) *Mix {
	gpu, tasks := size[resources.GPU], int64(min(count, maxCount))
	if gpu <= 0 || gpu > maxDevices*wholeDevice || tasks <= 0 {
		return m
	}
	var next Mix
	if m != nil {
		next = *m
	}
	latest := &next.Latest
	latest.Tasks += tasks
	latest.GPU += tasks * gpu
	latest.Shapes = addShape(latest.Shapes, resources.Max(*size, resources.Vector{}), tasks)
	if len(models) > 0 && len(models) <= maxSetSize {
		latest.ModelSets = addModelSet(latest.ModelSets, models, tasks*gpu)
	}
	next.Unpublished += tasks
	// Publish whenever the evidence has doubled, and at least once a half-life.
	if next.Unpublished >= min(latest.Tasks-next.Unpublished, halfLife) {
		published := *latest
		next.Published, next.Unpublished = &published, 0
		if latest.Tasks >= 2*halfLife {
			*latest = latest.halved()
		}
	}
	return &next
}

func addShape(shapes []*Shape, size resources.Vector, tasks int64) []*Shape {
	shape := &Shape{Class: class(&size), Tasks: tasks, Size: size}
	shapes, old := put(shapes, shape, maxShapes,
		func(s *Shape) bool { return s.Class == shape.Class },
		func(s *Shape) int64 { return s.Tasks })
	if old == nil {
		return shapes
	}
	// A newcomer inherits the weight of what it evicts, or two newcomers would
	// only ever evict each other.
	shape.Tasks += old.Tasks
	if old.Class == shape.Class {
		for i, mean := range &old.Size {
			if gap := size[i] - mean; gap != 0 {
				shape.Size[i] = mean + gap/shape.Tasks*tasks + gap%shape.Tasks*tasks/shape.Tasks
			}
		}
	}
	return shapes
}

func addModelSet(sets []*ModelSet, models []string, gpu int64) []*ModelSet {
	set := &ModelSet{Models: models, GPU: gpu}
	sets, old := put(sets, set, maxModelSets,
		func(s *ModelSet) bool { return slices.Equal(s.Models, models) },
		func(s *ModelSet) int64 { return s.GPU })
	if old != nil {
		set.GPU += old.GPU
	}
	return sets
}

// put returns a copy of table with entry in it, and the entry that made way:
// the one that matches or else, if the table is full, the lightest.
func put[T any](table []*T, entry *T, limit int, matches func(*T) bool, weight func(*T) int64) (_ []*T, old *T) {
	at := slices.IndexFunc(table, matches)
	if at < 0 {
		if len(table) < limit {
			return append(slices.Clip(table), entry), nil
		}
		at = 0
		for i := range table {
			if weight(table[i]) < weight(table[at]) {
				at = i
			}
		}
	}
	table = slices.Clone(table)
	old, table[at] = table[at], entry
	return table, old
}

// class hashes the GPU amount and the nearest power of two to every amount.
func class(size *resources.Vector) uint64 {
	const prime = 1099511628211
	hash := uint64(size[resources.GPU])
	for _, amount := range size {
		hash = hash*prime + uint64(bits.Len64(uint64(amount)+uint64(amount)/3))
	}
	return hash
}

func (d *Demand) halved() Demand {
	half := Demand{Tasks: d.Tasks / 2, GPU: d.GPU / 2}
	for _, s := range d.Shapes {
		if s.Tasks > 1 {
			half.Shapes = append(half.Shapes, &Shape{Class: s.Class, Tasks: s.Tasks / 2, Size: s.Size})
		}
	}
	for _, s := range d.ModelSets {
		if s.GPU > 1 {
			half.ModelSets = append(half.ModelSets, &ModelSet{Models: s.Models, GPU: s.GPU / 2})
		}
	}
	return half
}
