package report

import (
	"maps"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func nodes(view *state.State, q *events.ListNodes) events.Page[events.NodeInfo] {
	catalog := view.Config.Catalog
	return page(view.Nodes(events.NodeID(q.After)), func(id events.NodeID, node state.Node) (events.NodeInfo, int) {
		info := events.NodeInfo{
			Name: node.Name, State: node.State, Silent: node.Holds&state.HoldSilent != 0, Rack: node.Agent.Rack,
			Capacity: catalog.Name(node.Capacity()), Used: catalog.Name(view.Used(id)), Containers: view.Load(id).Live.Len,
			Registered: node.Agent.Registered, Label: view.Partition(node.Partition).Label, Attributes: node.Attributes.Map(),
		}
		size := 130 + len(info.Label)
		for _, name := range slices.Sorted(maps.Keys(node.Agent.Offer)) {
			if catalog.Slot(name) < 0 {
				info.Ignored, size = append(info.Ignored, name), size+2+len(name)
			}
		}
		if info.Attributes != nil {
			size += len(events.Encode(info.Attributes))
		}
		return info, size + len(info.Name) + len(info.Rack) + namedBytes(info.Capacity) + namedBytes(info.Used)
	})
}
