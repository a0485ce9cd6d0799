package resources

// Partial is a vector of which only some slots were given. Not given is
// different from zero, and from every default.
type Partial struct {
	Amounts Vector
	Given   [MaxTypes]bool
}

// Whole returns a Partial that gives every slot.
func Whole(v Vector) Partial {
	p := Partial{Amounts: v}
	for slot := range p.Given {
		p.Given[slot] = true
	}
	return p
}

// Over returns p, with a profile's amounts in the slots that p does not give.
func (p Partial) Over(profile Partial) Partial {
	for slot, given := range p.Given {
		if !given {
			p.Amounts[slot], p.Given[slot] = profile.Amounts[slot], profile.Given[slot]
		}
	}
	return p
}

// WithDefaults fills the slots that nothing gave. It comes after Over, which
// is why a default can never override a profile.
func (c Catalog) WithDefaults(p Partial) Vector {
	for slot, t := range c {
		if !p.Given[slot] {
			p.Amounts[slot] = t.Default
		}
	}
	return p.Amounts
}
