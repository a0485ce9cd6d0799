package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// config returns a cluster file that would change nothing if it were applied.
func config(view *state.State) events.Config {
	file := view.Config.File
	file.Timeouts, file.Labels = view.Config.Timeouts, events.Map[events.LabelConfig]{}
	for id, partition := range view.Partitions() {
		if id != state.DefaultPartition {
			file.Labels[partition.Label] = events.LabelConfig{Shared: partition.Shared}
		}
	}
	return file
}

func labels(view *state.State, q *events.ListLabels) events.Page[events.LabelInfo] {
	catalog := view.Config.Catalog
	return page(view.Partitions(), func(id state.PartitionID, p state.Partition) (events.LabelInfo, int) {
		if uint64(id) <= q.After {
			return events.LabelInfo{}, 0
		}
		info := events.LabelInfo{Name: p.Label, Exclusive: !p.Shared, ActiveNodes: p.ActiveNodes, Capacity: catalog.Name(p.Capacity), Used: catalog.Name(p.Used)}
		return info, 100 + len(p.Label) + namedBytes(info.Capacity) + namedBytes(info.Used)
	})
}
