package sim

import (
	"errors"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/trace"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/scheduler"
)

// Packing is the result of Pack.
type Packing struct {
	Load           float64     `json:"load"`
	Seed           uint64      `json:"seed"`
	Arrived        int         `json:"tasks_arrived"`
	Placed         int         `json:"tasks_placed"`
	GPUPercent     float64     `json:"gpu_allocated_percent"`
	CPUPercent     float64     `json:"cpu_allocated_percent"`
	TasksPerSecond float64     `json:"tasks_per_second"`
	Curve          []PackPoint `json:"curve"`
}

// PackPoint is the allocation when some of the load had arrived.
type PackPoint struct {
	Load       float64 `json:"load"`
	GPUPercent float64 `json:"gpu_allocated_percent"`
}

// experimentLoad is the load to which the experiment draws its tasks. A lower
// load is a moment of the same run.
const experimentLoad = 1.3

// Pack offers tasks to an empty cluster one at a time, until their GPUs add up
// to load times its own. Each gets one attempt, and none ever leaves.
func Pack(nodes []trace.Node, tasks []trace.Task, load float64, seed uint64) (Packing, error) {
	c, err := fromTrace(events.Config{}, nodes)
	if err != nil {
		return Packing{}, err
	}
	capacity := c.View().Capacity()
	gpus := capacity[resources.GPU]
	if gpus == 0 {
		return Packing{}, errors.New("the nodes have no GPUs")
	}
	var master events.Receipt
	if err := c.Call(operator, &events.Submit{Job: events.Job{Kind: events.Unmanaged}}, &master); err != nil {
		return Packing{}, err
	}
	machine, planner := fsm.Resume(c.View()), scheduler.New()
	result, began := Packing{Load: load, Seed: seed}, time.Now()
	var demand int64
	for _, task := range trace.Arrivals(tasks, gpus, max(load, experimentLoad), seed) {
		if demand += task.GPUMilli; float64(demand) > load*float64(gpus) {
			break
		}
		if next := float64(len(result.Curve)+1) / 10; float64(demand) > next*float64(gpus) {
			result.Curve = append(result.Curve, PackPoint{next, percent(used(machine.View())[resources.GPU], gpus)})
		}
		if err := attempt(machine, planner, master.App, &task); err != nil {
			return Packing{}, err
		}
		result.Arrived++
	}
	view := machine.View()
	held := used(view)
	result.Placed, result.TasksPerSecond = int(view.LastContainer), float64(result.Arrived)/time.Since(began).Seconds()
	result.GPUPercent, result.CPUPercent = percent(held[resources.GPU], gpus), percent(held[resources.CPU], capacity[resources.CPU])
	result.Curve = append(result.Curve, PackPoint{load, result.GPUPercent})
	return result, nil
}

// attempt asks for one task under the id of the last, which withdraws that one
// if it found no room.
func attempt(machine *fsm.Machine, planner *scheduler.Scheduler, app events.AppID, task *trace.Task) error {
	update := &events.Update{App: app, Asks: []events.Ask{{Request: requestFor(task)}}}
	if _, err := machine.Apply(events.Event{From: operator, What: events.Tagged{Body: update}}); errors.Is(err, events.Invalid) {
		return nil // no node could hold it
	} else if err != nil {
		return err
	}
	for _, placement := range planner.Plan(machine.View()) {
		if _, err := machine.Apply(events.Decide(&placement)); err != nil {
			return err
		}
	}
	return nil
}
