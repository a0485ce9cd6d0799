package resources

import (
	"strconv"
	"strings"
)

// Quantity is an amount that can be read without a catalogue.
type Quantity struct {
	Name   string
	Unit   Unit
	Amount int64
}

// Named is a vector with its names attached and its zeros left out.
type Named []Quantity

// Name attaches names to a vector.
func (c Catalog) Name(v Vector) Named {
	var named Named
	for slot, t := range c {
		if v[slot] != 0 {
			named = append(named, Quantity{t.Name, t.Unit, v[slot]})
		}
	}
	return named
}

// Get returns the stored amount of a type: bytes, whole things or thousandths.
func (n Named) Get(name string) int64 {
	for _, q := range n {
		if q.Name == name {
			return q.Amount
		}
	}
	return 0
}

// String writes the amounts for reading, as in "cpu=2,memory=4Gi".
func (n Named) String() string {
	if len(n) == 0 {
		return "none"
	}
	parts := make([]string, len(n))
	for i, q := range n {
		parts[i] = q.Name + "=" + q.Unit.Brief(q.Amount)
	}
	return strings.Join(parts, ",")
}

// MarshalJSON writes an object of exact numbers: cores, bytes, devices.
func (n Named) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, 24*len(n)+2), '{')
	for i, q := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(strconv.AppendQuote(out, q.Name), ':')
		out = append(out, q.Unit.number(q.Amount)...)
	}
	return append(out, '}'), nil
}
