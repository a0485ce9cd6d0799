package state

import (
	"slices"
	"strings"

	"github.com/weft/weft/resources"
)

// Queue is a queue's configuration, with what it inherits filled in. The root
// of the tree has the empty path.
type Queue struct {
	Path   string
	Leaf   bool
	Shares []Share // for any partition, and then for those named

	Max, UserMax               resources.Vector // over all partitions
	Bounded                    bool             // some maximum applies here or above
	MaxRunning, UserMaxRunning int              // zero is no limit
	MasterPercent              int

	FIFO, Stopped, PreemptForShare bool
	AllowedLabels, Users           *[]string // nil allows all
	Admins                         []string
}

// Share is a queue's claim on one partition.
type Share struct {
	Label     string
	Weight    int64 // in thousandths
	Guarantee resources.Vector
	Max       resources.Vector
}

// NoMax limits nothing.
var NoMax = resources.Partial{}.Or(resources.Unlimited)

// NewQueue returns a queue with every default.
func NewQueue(path string) Queue {
	return Queue{Path: path, Shares: []Share{{Weight: resources.Thousandths, Max: NoMax}}, Max: NoMax, UserMax: NoMax, MasterPercent: 50}
}

// In returns the queue's claim on a label's partition.
func (q *Queue) In(label string) *Share {
	i := slices.IndexFunc(q.Shares, func(s Share) bool { return s.Label == label })
	return &q.Shares[max(i, 0)]
}

// ParentPath returns the path of the queue above another.
func ParentPath(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// Queue returns the queue with a path, or nil.
func (c *Config) Queue(path string) *Queue {
	if i, found := slices.BinarySearchFunc(c.Queues, path, func(q Queue, path string) int { return strings.Compare(q.Path, path) }); found {
		return &c.Queues[i]
	}
	return nil
}

// Chain returns a queue and those above it, without the root.
func (c *Config) Chain(path string) (chain []*Queue) {
	for ; path != ""; path = ParentPath(path) {
		chain = append(chain, c.Queue(path))
	}
	return chain
}
