package events

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/resources"
)

// DefaultQueue is the one queue of a cluster that configures none.
const DefaultQueue = "default"

// Share is a queue's claim on a partition.
type Share struct {
	Weight    string            `yaml:"weight,omitempty"`
	Guarantee resources.Amounts `yaml:"guarantee,omitempty"`
	Max       resources.Amounts `yaml:"max,omitempty"`
}

// QueueConfig describes a queue and those under it.
type QueueConfig struct {
	Share  `yaml:",inline"` // the weight and guarantee hold in each partition; the max is for all together
	Labels Map[Share]       `yaml:"labels,omitempty"`

	MaxRunning int `yaml:"max_running,omitempty"`

	// Queues under this one inherit these.
	Order           Order             `yaml:"order,omitempty"`
	UserMax         resources.Amounts `yaml:"user_max,omitempty"`
	UserMaxRunning  int               `yaml:"user_max_running,omitempty"`
	MasterPercent   int               `yaml:"master_percent,omitempty"`
	AllowedLabels   *[]string         `yaml:"allowed_labels,omitempty"`
	Users           *[]string         `yaml:"users,omitempty"` // names, and groups as @NAME
	Admins          []string          `yaml:"admins,omitempty"`
	Stopped         bool              `yaml:"stopped,omitempty"`
	PreemptForShare bool              `yaml:"preempt_for_share,omitempty"`

	Queues Map[QueueConfig] `yaml:"queues,omitempty"`
}

// Order is how a queue serves its applications.
type Order string

// The orders. The default is fair.
const (
	FairOrder Order = "fair"
	FIFOOrder Order = "fifo"
)

// Mapping gives a queue to the applications of some users that name none.
type Mapping struct {
	Users []string `yaml:"users"`
	Queue string   `yaml:"queue"` // "%user" stands for the user's name
}

// Preemption is how the cluster takes resources back.
type Preemption struct {
	Enabled *bool          `yaml:"enabled,omitempty"`
	Grace   *time.Duration `yaml:"grace,omitempty"` // between the warning and the kill
}

// Reservation is how the cluster keeps large requests from starving.
type Reservation struct {
	After *time.Duration `yaml:"after,omitempty"` // of waiting
}

func checkQueues(queues Map[QueueConfig], depth int, count *int) error {
	for _, name := range sortedKeys(queues) {
		q := queues[name]
		if *count++; *count > MaxQueues || depth > MaxQueueDepth {
			return Refuse(TooLarge, "a cluster can have %d queues, %d deep", MaxQueues, MaxQueueDepth)
		}
		if len(name) > MaxName/MaxQueueDepth*2 || !labelName.MatchString(name) {
			return Refuse(Invalid, "%.64q must be a name of up to %d letters, digits, - and _; nest queues under \"queues:\"", name, MaxName/MaxQueueDepth*2)
		}
		if err := cmp.Or(q.check(), checkQueues(q.Queues, depth+1, count)); err != nil {
			return Within(name, err)
		}
	}
	return nil
}

func (q *QueueConfig) check() error {
	if order := Order(strings.ToLower(string(q.Order))); order != "" && order != FairOrder && order != FIFOOrder {
		return Refuse(Invalid, "order is %.64q; it must be fair or fifo", q.Order)
	}
	none := new([]string)
	return cmp.Or(
		checkRange("max_running", q.MaxRunning, 0, MaxLiveApps),
		checkRange("user_max_running", q.UserMaxRunning, 0, MaxLiveApps),
		checkRange("master_percent", q.MasterPercent, 0, 100),
		checkLabels(slices.Concat(sortedKeys(q.Labels), *cmp.Or(q.AllowedLabels, none))),
	)
}

// Move changes the queue or the priority of an application that has not ended.
type Move struct {
	App      AppID
	Queue    string
	Priority *int
}

// Check implements Body.
func (m *Move) Check() error {
	return cmp.Or(checkText("the queue", m.Queue, 2*MaxName), checkPriority(*cmp.Or(m.Priority, new(0))))
}

func checkPriority(priority int) error { return checkRange("the priority", priority, -1<<31, 1<<31-1) }

// ListQueues returns a Page of QueueInfo.
type ListQueues struct {
	unchecked
	After uint64
}

// QueueInfo describes a queue, with all that is under it.
type QueueInfo struct {
	Name      string          `json:"name"`
	Leaf      bool            `json:"leaf"`
	Stopped   bool            `json:"stopped"`
	Weight    Decimal         `json:"weight"`
	Used      resources.Named `json:"used"`
	Guarantee resources.Named `json:"guarantee"`
	Max       resources.Named `json:"max"`
	Apps      int             `json:"apps"`    // that have not ended
	Waiting   int             `json:"waiting"` // containers
}

// Decimal is a number of any size, written out.
type Decimal string

// MarshalJSON writes it as a number.
func (d Decimal) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(d, "0")), nil }

// ListUsage returns a Page of Usage.
type ListUsage struct {
	unchecked
	By    string // "user", "queue", or empty for each pair
	After uint64
}

// Usage is what has been granted since the cluster began.
type Usage struct {
	Queue   string       `json:"queue,omitempty"`
	User    string       `json:"user,omitempty"`
	Seconds Map[Decimal] `json:"resource_seconds"` // core-seconds, byte-seconds, device-seconds
}
