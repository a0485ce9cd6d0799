package sim

import (
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/trace"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

var operator = events.Identity{Role: events.RoleAdmin, Name: "operator"}

func amounts(cpuMilli, memoryMiB, gpuMilli int64) resources.Amounts {
	return resources.Amounts{"cpu": fmt.Sprint(cpuMilli, "m"), "memory": fmt.Sprint(memoryMiB, "Mi"), "gpu": fmt.Sprint(gpuMilli, "m")}
}

// fromTrace returns a cluster with a configuration and a trace's nodes.
func fromTrace(config events.Config, nodes []trace.Node) (*Cluster, error) {
	c := New(state.New())
	if err := c.Call(operator, &events.Configure{Config: config}, nil); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		register := &events.Register{Instance: 1, Rack: events.DefaultRack, Resources: amounts(node.CPUMilli, node.MemoryMiB, int64(node.GPUs)*resources.Thousandths)}
		if node.Model != "" {
			register.Attributes = map[string]string{events.GPUModel: node.Model}
		}
		self := events.Identity{Role: events.RoleNode, Name: node.Name}
		if err := self.Check(); err != nil {
			return nil, err
		}
		if err := c.Call(self, register, nil); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func requestFor(task *trace.Task) events.Request {
	request := events.Request{Count: 1, Resources: amounts(task.CPUMilli, task.MemoryMiB, task.GPUMilli)}
	if len(task.Models) > 0 {
		request.Match = []events.Match{{Key: events.GPUModel, OneOf: task.Models}}
	}
	return request
}

func used(view *state.State) (total resources.Vector) {
	for _, partition := range view.Partitions() {
		total.Add(&partition.Used)
	}
	return total
}

func percent(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}
