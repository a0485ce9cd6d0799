package resources

import "fmt"

// Finding is one amount that a container may not have.
type Finding struct {
	Type   Type
	Amount int64
}

// OverMaximum reports whether the amount is too large, rather than negative.
func (f Finding) OverMaximum() bool { return f.Amount > f.Type.Max }

func (f Finding) String() string {
	format := f.Type.Unit.Format
	if f.OverMaximum() {
		return fmt.Sprintf("%s %s is above the cluster's maximum of %s", f.Type.Name, format(f.Amount), format(f.Type.Max))
	}
	return fmt.Sprintf("%s %s is negative", f.Type.Name, format(f.Amount))
}

// Validate returns all that is wrong with a size as it was asked for. It
// decides nothing: the caller refuses the size, or lets Normalize cap it.
func (c Catalog) Validate(v Vector) (findings []Finding) {
	for slot, t := range c {
		if v[slot] < 0 || v[slot] > t.Max {
			findings = append(findings, Finding{t, v[slot]})
		}
	}
	return findings
}

// Normalize raises each amount to its minimum, rounds it up to its step and
// caps it at its maximum. It accepts any vector. Zero stays zero for a type
// that containers get none of by default, so a minimum never forces a GPU or a
// licence on work that wants none.
func (c Catalog) Normalize(v Vector) Vector {
	var size Vector
	for slot, t := range c {
		if v[slot] <= 0 && t.Default == 0 {
			continue
		}
		amount := min(max(v[slot], t.Min), t.Max)
		if t.Step > 1 && amount%t.Step != 0 {
			amount += min(t.Step-amount%t.Step, t.Max-amount)
		}
		size[slot] = amount
	}
	return size
}

// Within returns the largest amounts up to room that Normalize leaves alone.
// Where even the minimum is above room, it gives zero.
func (c Catalog) Within(room Vector) Vector {
	var size Vector
	for slot, t := range c {
		amount := min(room[slot], t.Max)
		if amount < t.Max && t.Step > 1 {
			amount -= amount % t.Step
		}
		if amount >= t.Min {
			size[slot] = amount
		}
	}
	return size
}
