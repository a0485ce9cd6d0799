package report

import (
	"maps"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func nodes(view *state.State, q *events.ListNodes) events.Page[events.NodeInfo] {
	catalog := view.Config.Catalog
	return page(view.Nodes(events.NodeID(q.After)), func(id events.NodeID, node state.Node) (events.NodeInfo, int) {
		info := events.NodeInfo{
			Name: node.Name, State: node.Shown(), Silent: node.Holds&state.HoldSilent != 0, Rack: node.Agent.Rack,
			Capacity: catalog.Name(node.Capacity()), Used: catalog.Name(view.Used(id)), Containers: view.Load(id).Live.Len,
			Registered: node.Agent.Registered, Label: view.Partition(node.Partition).Label, Attributes: node.Attributes.Map(),
			Enforces: node.Agent.Enforces, Unhealthy: node.Agent.Unhealthy, Release: node.Agent.Release,
		}
		for i, used := range view.DeviceUse(id) {
			info.GPUs = append(info.GPUs, events.DeviceInfo{Used: events.Decimal(resources.Fractional.Format(int64(used))), Faulty: node.Faulty&(1<<i) != 0})
		}
		for _, held := range view.ReservationsOn(id) {
			info.ReservedFor = append(info.ReservedFor, view.Requests.Get(held.Request).App)
		}
		size := 200 + len(info.Release) + len(info.Unhealthy) + len(info.Label) + 20*len(info.GPUs) + 9*len(info.ReservedFor)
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
