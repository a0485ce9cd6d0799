package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/gpu"
	"github.com/weft/weft/resources"
)

const gpuCheckInterval = 30 * time.Second

// describe fills in what the node offers: what was declared, and for the other
// built-in types what the machine has. It returns the GPUs that it detected.
func describe(ctx context.Context, r *events.Register, config Config) (gpus []gpu.Device, err error) {
	given, _, err := resources.Builtin().Parse(config.Resources)
	if err != nil {
		return nil, err
	}
	r.Resources, r.Attributes = resources.Amounts{}, map[string]string{}
	if !given.Given[resources.CPU] {
		r.Resources["cpu"] = strconv.Itoa(runtime.NumCPU())
	}
	if !given.Given[resources.Memory] {
		if r.Resources["memory"], err = detectMemory(); err != nil {
			return nil, fmt.Errorf("detecting memory: %w; declare it with --resources", err)
		}
	}
	if !given.Given[resources.GPU] {
		// A broken driver should not keep the node's CPUs out of the cluster.
		if gpus, err = gpu.Detect(ctx); err != nil {
			slog.Error("offering no GPUs", "error", err)
		}
	}
	if len(gpus) > 0 {
		r.Resources["gpu"], r.Attributes[events.GPUModel], r.Faulty = strconv.Itoa(len(gpus)), gpus[0].Model, faults(gpus)
		if slices.ContainsFunc(gpus, func(d gpu.Device) bool { return d.Model != gpus[0].Model }) {
			r.Attributes[events.GPUModel] = "mixed" // a request for one model must not get another
		}
	}
	maps.Copy(r.Resources, config.Resources)
	maps.Copy(r.Attributes, config.Attributes)
	return gpus, nil
}

func detectMemory() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return "", err
	}
	if info.MemTotalBytes == nil {
		return "", errors.New("the kernel does not give the total")
	}
	return fmt.Sprintf("%dMi", *info.MemTotalBytes>>20), nil
}

func faults(gpus []gpu.Device) (mask uint64) {
	for i, device := range gpus {
		// Containers are given positions, which CUDA shares only while no card before is missing.
		if device.Fault != "" || device.Index != i {
			mask |= 1 << i
			slog.Warn("a GPU is faulty", "index", i, "fault", device.Fault)
		}
	}
	return mask
}

// watchGPUs passes on the mask of faulty devices after each check.
func watchGPUs(ctx context.Context, gpus []gpu.Device, report func(faulty uint64)) {
	for ticks := time.Tick(gpuCheckInterval); len(gpus) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if gpus = gpu.Recheck(ctx, gpus); ctx.Err() == nil {
				report(faults(gpus))
			}
		}
	}
}
