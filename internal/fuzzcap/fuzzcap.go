// Package fuzzcap fails a fuzz target on an input that costs too much.
package fuzzcap

import (
	"fmt"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"
)

const (
	maxAllocated = 256 << 20
	maxCPU       = 5 * time.Second // not time on the wall, which a busy machine would stretch
)

// Watch caps the rest of one input. It counts for the whole process, so the target must run alone.
func Watch(t *testing.T) {
	allocatedBefore, cpuBefore := spent()
	judge := func() {
		// Only a panic can end a target that does not return.
		if allocated, cpu := spent(); allocated-allocatedBefore > maxAllocated || cpu-cpuBefore > maxCPU {
			panic(fmt.Sprintf("%s has allocated %d MiB and used %v of CPU", t.Name(), (allocated-allocatedBefore)>>20, cpu-cpuBefore))
		}
	}
	t.Cleanup(judge)
	go func() {
		for ticks := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-t.Context().Done():
				return
			case <-ticks:
				judge()
			}
		}
	}()
}

func spent() (allocated uint64, cpu time.Duration) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return sample[0].Value.Uint64(), time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
