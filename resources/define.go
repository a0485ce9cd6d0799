package resources

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Definition is a type as an operator writes it. Every field may be left out.
type Definition struct {
	Unit    Unit   `yaml:"unit,omitempty"`
	Min     string `yaml:"min,omitempty"`
	Step    string `yaml:"step,omitempty"`
	Max     string `yaml:"max,omitempty"`
	Default string `yaml:"default,omitempty"`
}

var typeName = regexp.MustCompile(`^([A-Za-z0-9]+([.-][A-Za-z0-9]+)*/)?[A-Za-z][A-Za-z0-9_.-]*$`)

// Redefine returns the catalogue that has the built-in types and the defined
// ones. Types keep their slots, new ones take the next, and those that are no
// longer defined are retired.
func (c Catalog) Redefine(definitions map[string]Definition) (Catalog, error) {
	next := append(Builtin(), c[len(Builtin()):]...)
	for slot := len(Builtin()); slot < len(next); slot++ {
		next[slot] = Type{Name: next[slot].Name, Unit: next[slot].Unit, Retired: true}
	}
	var defined [MaxTypes]bool
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if err := checkTypeName(name); err != nil {
			return nil, err
		}
		slot := slices.IndexFunc(next, func(t Type) bool { return strings.EqualFold(t.Name, name) })
		if slot < 0 {
			slot, next = len(next), append(next, Type{Name: name, Retired: true})
		}
		switch {
		case slot >= MaxTypes:
			return nil, fmt.Errorf("%s: a cluster can have %d types, counting any that it once had", name, MaxTypes)
		case defined[slot]:
			return nil, fmt.Errorf("%s is defined twice", name)
		}
		defined[slot] = true
		if err := next[slot].define(definitions[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return next, nil
}

func checkTypeName(name string) error {
	if builtin, yarn := map[string]string{"memory-mb": "memory", "vcores": "cpu", "yarn.io/gpu": "gpu"}[strings.ToLower(name)]; yarn {
		return fmt.Errorf("%s is built in, as %s", name, builtin)
	}
	if len(name) > 63 || !typeName.MatchString(name) {
		return fmt.Errorf("%.64q is not a type name: up to 63 letters, digits and _ . -, starting with a letter, with an optional prefix such as example.com/", name)
	}
	return nil
}

func (t *Type) define(d Definition) error {
	unit := cmp.Or(Unit(strings.ToLower(string(d.Unit))), t.Unit, d.impliedUnit())
	switch {
	case !slices.Contains(units, unit):
		return fmt.Errorf("unit %.64q must be count, fractional or bytes", d.Unit)
	case t.Unit != "" && unit != t.Unit:
		return fmt.Errorf("its unit is %s and cannot change, because stored sizes are in it", t.Unit)
	case t.Retired:
		*t = Type{Name: t.Name, Unit: unit, Step: 1, Max: Unlimited}
	}
	for _, limit := range []struct {
		key, text string
		amount    *int64
	}{{"min", d.Min, &t.Min}, {"step", d.Step, &t.Step}, {"max", d.Max, &t.Max}, {"default", d.Default, &t.Default}} {
		if limit.text == "" {
			continue
		}
		var err error
		if *limit.amount, err = unit.Parse(limit.text); err != nil {
			return fmt.Errorf("%s %w", limit.key, err)
		}
	}
	if d.Default == "" {
		t.Default = min(t.Default, t.Max)
	}
	switch {
	case t.Min > t.Max:
		return fmt.Errorf("min %s is above max %s", unit.Format(t.Min), unit.Format(t.Max))
	case t.Default > t.Max:
		return errors.New("default is above max")
	}
	return nil
}

var units = []Unit{Count, Fractional, Bytes}

// impliedUnit is the first unit in which all of the limits can be read.
func (d Definition) impliedUnit() Unit {
	for _, unit := range units {
		if !slices.ContainsFunc([]string{d.Min, d.Step, d.Max, d.Default}, func(text string) bool {
			_, err := unit.Parse(cmp.Or(text, "0"))
			return err != nil
		}) {
			return unit
		}
	}
	return Count
}
