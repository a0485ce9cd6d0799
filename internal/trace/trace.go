// Package trace reads node and task lists in the format of Alibaba's 2023 GPU
// cluster trace, and turns a task list into the arrivals of the packing
// experiment of Weng et al. (USENIX ATC 2023).
package trace

import (
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// device is one whole GPU, in thousandths.
const device = 1000

// Node is a row of a node list.
type Node struct {
	Name                string
	CPUMilli, MemoryMiB int64
	GPUs                int
	Model               string
}

// Task is a row of a task list.
type Task struct {
	Name                string
	CPUMilli, MemoryMiB int64
	GPUMilli            int64    // a share of one device, or 1000 for each whole one
	Models              []string // the acceptable GPU models, sorted; empty means any
	QoS                 string
	Queue, User         string

	// Timed says whether the list has times. They count from its start, and
	// Scheduled is -1 if the list does not say that the task ran.
	Timed                       bool
	Created, Scheduled, Deleted time.Duration
}

// ReadNodes reads a list with the columns sn, cpu_milli, memory_mib, gpu and,
// optionally, model.
func ReadNodes(r io.Reader) ([]Node, error) {
	lines := map[string]int{}
	return readTable(r, []string{"sn", "cpu_milli", "memory_mib", "gpu"}, func(row *row) Node {
		node := Node{
			Name:      row.required("sn"),
			CPUMilli:  row.number("cpu_milli", math.MaxInt64),
			MemoryMiB: row.number("memory_mib", maxMiB),
			GPUs:      int(row.number("gpu", maxDevices)),
			Model:     row.text("model"),
		}
		if line, taken := lines[node.Name]; taken {
			row.reject("sn", "is already the name of the node on line %d", line)
		}
		if strings.EqualFold(node.Name, "total") {
			row.reject("sn", "looks like a spreadsheet's sum; remove the row or rename the node")
		}
		lines[node.Name] = row.line
		return node
	})
}

// ReadTasks reads a list with the columns name, cpu_milli, memory_mib, num_gpu,
// gpu_milli and, optionally, gpu_spec, qos, queue, user, and creation_time,
// deletion_time and scheduled_time in seconds.
func ReadTasks(r io.Reader) ([]Task, error) {
	return readTable(r, []string{"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"}, func(row *row) Task {
		task := Task{
			Name:      row.required("name"),
			CPUMilli:  row.number("cpu_milli", math.MaxInt64),
			MemoryMiB: row.number("memory_mib", maxMiB),
			GPUMilli:  gpuMilli(row),
			Models:    models(row.text("gpu_spec")),
			QoS:       row.text("qos"),
			Queue:     row.text("queue"),
			User:      row.text("user"),
			Timed:     row.has("creation_time") || row.has("deletion_time"),
			Scheduled: -1,
		}
		if task.Timed {
			task.Created, task.Deleted = seconds(row, "creation_time"), seconds(row, "deletion_time")
			if row.text("scheduled_time") != "" {
				task.Scheduled = seconds(row, "scheduled_time")
			}
		}
		return task
	})
}

// These limits let callers convert to bytes, thousandths and nanoseconds.
const (
	maxMiB     = math.MaxInt64 >> 20
	maxDevices = math.MaxInt32 / device
	maxSeconds = math.MaxInt64 / int64(time.Second)
)

func gpuMilli(row *row) int64 {
	devices, each := row.number("num_gpu", maxDevices), row.number("gpu_milli", device)
	switch {
	case devices == 0 && each != 0:
		row.reject("gpu_milli", "must be 0 when num_gpu is 0")
	case devices == 1 && each == 0:
		row.reject("gpu_milli", "must be from 1 to 1000 when num_gpu is 1")
	case devices > 1 && each != device:
		row.reject("gpu_milli", "must be 1000 when num_gpu is %d: a share is of one device", devices)
	}
	return devices * each
}

func models(spec string) []string {
	var names []string
	for name := range strings.SplitSeq(spec, "|") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func seconds(row *row, column string) time.Duration {
	return time.Duration(row.number(column, maxSeconds)) * time.Second
}
