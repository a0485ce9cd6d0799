package resources

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Unlimited is the maximum of a type that has none configured.
const Unlimited = math.MaxInt64

// Type describes one slot of a Vector. Its limits apply to a single container.
type Type struct {
	Name    string
	Unit    Unit
	Min     int64
	Step    int64
	Max     int64
	Default int64 // what a container gets when nothing names this type
	Retired bool  // no longer defined; the slot is kept for the sizes of ended containers
}

// Catalog lists a cluster's types in slot order. A type keeps its slot for good.
type Catalog []Type

// The slots of the built-in types. Only a node's edge needs to tell them apart:
// it enforces CPU and memory, and its GPUs are tracked device by device.
const (
	CPU = iota
	Memory
	GPU
)

// Builtin returns the types that every cluster has.
func Builtin() Catalog {
	return Catalog{
		{Name: "cpu", Unit: Fractional, Min: 1, Step: 1, Max: Unlimited, Default: Thousandths},
		{Name: "memory", Unit: Bytes, Min: 1 << 20, Step: 1, Max: Unlimited, Default: 512 << 20},
		{Name: "gpu", Unit: Fractional, Step: 1, Max: Unlimited},
	}
}

// Slot returns the slot of the named type, in any letter case, or -1.
func (c Catalog) Slot(name string) int {
	return slices.IndexFunc(c, func(t Type) bool { return !t.Retired && strings.EqualFold(t.Name, name) })
}

// Amounts maps type names to amounts as people write them, such as
// {"cpu": "0.5", "memory": "4Gi"}. A type that is absent was not given, which
// is different from zero.
type Amounts map[string]string

// Parse reads amounts into their slots. It returns the names that the
// catalogue lacks, because a node may offer them while a request may not.
func (c Catalog) Parse(amounts Amounts) (parsed Partial, unknown []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		slot := c.Slot(name)
		if slot < 0 {
			unknown = append(unknown, name)
			continue
		}
		if parsed.Given[slot] {
			return Partial{}, nil, fmt.Errorf("%s is given twice", c[slot].Name)
		}
		parsed.Given[slot] = true
		if parsed.Amounts[slot], err = c[slot].Unit.Parse(amounts[name]); err != nil {
			return Partial{}, nil, fmt.Errorf("%s %w", c[slot].Name, err)
		}
	}
	return parsed, unknown, nil
}

// ParseKnown is Parse for amounts that may name only the catalogue's types.
func (c Catalog) ParseKnown(amounts Amounts) (Partial, error) {
	parsed, unknown, err := c.Parse(amounts)
	if len(unknown) > 0 {
		var names []string
		for _, t := range c {
			if !t.Retired {
				names = append(names, t.Name)
			}
		}
		return Partial{}, fmt.Errorf("%.64q is not a resource type; this cluster has %s", unknown[0], strings.Join(names, ", "))
	}
	return parsed, err
}
