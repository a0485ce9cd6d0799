// Package inbox turns the notices that a master is sent into news, each told once.
package inbox

import (
	"slices"
	"sync"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// News is what has happened to a master's containers.
type News struct {
	Grants      []Grant
	Warnings    []events.Warning // of preemption
	Completions []events.Completion
}

// Grant is a container that a master may start or release.
type Grant struct {
	Container events.ContainerID
	Ask       int64
	Node      string
	GPUs      []int           // the numbers of its devices on that node
	Resources resources.Named // shared between grants; do not change it
}

// maxUnacknowledged is how many notices may pile up in the cluster before a
// master that only listens spends a commit on acknowledging them.
const maxUnacknowledged = 4096

// Inbox merges the notices from polls and updates, which may overlap. It is safe
// for concurrent use.
type Inbox struct {
	mu          sync.Mutex
	news        News
	last, acked uint64
}

// Add needs no check for gaps: every answer starts at or before the notice
// after one that the inbox already had, or at the first that the cluster keeps.
func (b *Inbox) Add(notices *events.Notices) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, run := range notices.Grants {
		if run.Notice <= b.last {
			continue
		}
		b.news.Grants = slices.Grow(b.news.Grants, len(run.Nodes))
		for i, node := range run.Nodes {
			grant := Grant{Container: run.First + events.ContainerID(i), Ask: run.Ask, Node: notices.NodeNames[node], Resources: run.Resources}
			if len(run.Devices) > 0 {
				grant.GPUs = events.DeviceList(run.Devices[i])
			}
			b.news.Grants = append(b.news.Grants, grant)
		}
	}
	for _, warning := range notices.Warnings {
		if warning.Notice > b.last {
			b.news.Warnings = append(b.news.Warnings, warning)
		}
	}
	for _, completion := range notices.Completions {
		if completion.Notice > b.last {
			b.news.Completions = append(b.news.Completions, completion)
		}
	}
	b.last = max(b.last, notices.Last)
}

// Take returns the news so far, the notice to poll after, and whether to acknowledge first.
func (b *Inbox) Take() (news News, last uint64, overdue bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	news, b.news = b.news, News{}
	return news, b.last, b.last-b.acked > maxUnacknowledged
}

// Acknowledge returns the notice that the next update should acknowledge.
func (b *Inbox) Acknowledge() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acked = b.last
	return b.acked
}
