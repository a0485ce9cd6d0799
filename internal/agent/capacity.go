package agent

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/resources"
)

// capacity returns what the node offers: what was declared, and for the other
// built-in types what the machine has.
func capacity(declared resources.Amounts) (resources.Amounts, error) {
	catalog := resources.Builtin()
	given, _, err := catalog.Parse(declared)
	if err != nil {
		return nil, err
	}
	offer := resources.Amounts{}
	maps.Copy(offer, declared)
	for _, detector := range []struct {
		name   string
		detect func() (string, error)
	}{{"cpu", detectCPU}, {"memory", detectMemory}} {
		if given.Given[catalog.Slot(detector.name)] {
			continue
		}
		if offer[detector.name], err = detector.detect(); err != nil {
			return nil, fmt.Errorf("detecting %s: %w; declare it with --resources", detector.name, err)
		}
	}
	return offer, nil
}

func detectCPU() (string, error) { return strconv.Itoa(runtime.NumCPU()), nil }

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
