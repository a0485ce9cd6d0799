package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// Notices returns what a master has to hear after the given notice, or as much
// of it as fits a reply.
func Notices(view *state.State, app events.AppID, after uint64) events.Notices {
	result := events.Notices{Last: max(after, view.Apps.Get(app).Acked)}
	names := map[events.NodeID]uint32{}
	size := 0
	for notice := range view.Notices.From(state.Notice{App: app, Number: after + 1}) {
		if result.More = notice.App == app && size >= pageBytes; notice.App != app || result.More {
			break
		}
		result.Last = notice.Number
		if notice.Grant == nil && notice.Cause == events.NoCause {
			result.Warnings = append(result.Warnings, events.Warning{Notice: notice.Number, Container: notice.Container, Within: view.Config.Grace})
			size += 60
			continue
		}
		if notice.Grant == nil {
			result.Completions = append(result.Completions, events.Completion{
				Notice: notice.Number, Ask: notice.Ask, Container: notice.Container, Cause: notice.Cause, ExitCode: int(notice.ExitCode),
				PreemptedBy: notice.By,
			})
			size += 60
			continue
		}
		run := events.GrantRun{
			Notice: notice.Number, Ask: notice.Ask, First: notice.Container, Priority: notice.Grant.Shape.Priority, Devices: notice.Grant.Devices,
			Resources: view.Config.Catalog.Name(notice.Grant.Shape.Size), Nodes: make([]uint32, len(notice.Grant.Nodes)),
		}
		for i, node := range notice.Grant.Nodes {
			if i > 0 && node == notice.Grant.Nodes[i-1] {
				run.Nodes[i] = run.Nodes[i-1]
				continue
			}
			place, known := names[node]
			if !known {
				place = uint32(len(names))
				names[node] = place
				result.NodeNames = append(result.NodeNames, view.NodeName(node))
				size += 2 + len(result.NodeNames[place])
			}
			run.Nodes[i] = place
		}
		result.Grants = append(result.Grants, run)
		size += 60 + namedBytes(run.Resources) + 3*len(run.Nodes) + 9*len(run.Devices)
	}
	return result
}
