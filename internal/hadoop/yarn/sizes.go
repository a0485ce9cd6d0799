package yarn

import (
	"fmt"
	"math"
	"strings"

	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/resources"
)

// YARN's names for the built-in types.
const (
	Memory = "memory-mb"
	Cores  = "vcores"
	GPUs   = "yarn.io/gpu"
)

var yarnNames = map[string]string{"memory": Memory, "cpu": Cores, "gpu": GPUs}

// TypeName returns YARN's name for a type.
func TypeName(name string) string {
	if known, found := yarnNames[name]; found {
		return known
	}
	return name
}

// Units returns YARN's unit for a kind of amount.
func Units(unit resources.Unit) string {
	if unit == resources.Bytes {
		return "Mi"
	}
	return ""
}

// Grain returns how much of a kind of amount is one of YARN's units.
func Grain(unit resources.Unit) int64 {
	switch unit {
	case resources.Bytes:
		return 1 << 20
	case resources.Fractional:
		return resources.Thousandths
	}
	return 1
}

// Whole rounds an amount up to YARN's units, so that a grant never seems less than was asked.
func Whole(q resources.Quantity) int64 {
	return q.Amount/Grain(q.Unit) + min(max(q.Amount%Grain(q.Unit), 0), 1)
}

// Resource writes a size.
func Resource(size resources.Named) *pb.Resource {
	r := &pb.Resource{Memory: new(int64(0)), VirtualCores: new(int32(0))}
	for _, q := range size {
		switch name := TypeName(q.Name); name {
		case Memory:
			*r.Memory = Whole(q)
		case Cores:
			*r.VirtualCores = int32(min(Whole(q), math.MaxInt32))
		default:
			r.Amounts = append(r.Amounts, &pb.Amount{Key: &name, Value: new(Whole(q)), Units: new(Units(q.Unit)), Type: new(int32(0))})
		}
	}
	return r
}

// Amounts reads a size. To YARN, zero means that an amount was not given.
func Amounts(r *pb.Resource) resources.Amounts {
	amounts := resources.Amounts{}
	if r.GetMemory() != 0 {
		amounts["memory"] = fmt.Sprint(r.GetMemory(), "Mi")
	}
	if r.GetVirtualCores() != 0 {
		amounts["cpu"] = fmt.Sprint(r.GetVirtualCores())
	}
	for _, amount := range r.GetAmounts() {
		if name := amount.GetKey(); name != Memory && name != Cores && amount.GetValue() != 0 {
			amounts[strings.Replace(name, GPUs, "gpu", 1)] = fmt.Sprint(amount.GetValue(), amount.GetUnits())
		}
	}
	return amounts
}
