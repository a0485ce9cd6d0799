package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// Sample returns the cluster's load.
func Sample(view *state.State) events.Sample {
	var wanted resources.Vector
	waiting := 0
	for _, request := range view.Requests.All() {
		if request.Want > 0 {
			all := request.Shape.Size
			_ = all.Scale(int64(request.Want)) && wanted.Add(&all) // what overflows is left out
			waiting += request.Want
		}
	}
	name := view.Config.Catalog.Name
	return events.Sample{
		Time: view.Stamp.Wall, Capacity: name(view.Capacity()), Used: name(view.UsedBy("", "")), Wanted: name(wanted),
		Live: view.LiveContainers(), Waiting: waiting,
	}
}
