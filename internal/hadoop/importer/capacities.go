package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var labelCapacityKey = regexp.MustCompile(`^yarn\.scheduler\.capacity\.root\..*accessible-node-labels\.([^.]+)\.(maximum-)?capacity$`)

// partition is the nodes of one label, or the unlabelled ones.
type partition struct {
	label     string
	keyPrefix string
	whyLost   string // what its percentages lack
}

// importCapacities turns the capacity scheduler's capacities into weights, guarantees and maxima.
func (im *importer) importCapacities() {
	for _, p := range im.properties.Properties {
		if parts := labelCapacityKey.FindStringSubmatch(p.Name); parts != nil {
			im.addLabel(im.of(p), parts[1])
		}
	}
	im.importPartition(partition{whyLost: needsSize}, im.cluster)
	for _, label := range slices.Sorted(maps.Keys(im.config.Labels)) {
		im.importPartition(partition{label, "accessible-node-labels." + label + ".", "needs the size of the label's nodes"}, nil)
	}
}

func (im *importer) importPartition(p partition, size amounts) {
	for _, name := range []string{"capacity", "maximum-capacity"} {
		im.take(capacityKey(im.root, p.keyPrefix+name)).keep("the root has everything")
	}
	im.divide(im.root, p, size, size)
}

// takeCapacity reads "30", "3w" or "[memory=4096,vcores=50%]".
func (im *importer) takeCapacity(q *queue, name string) (*Setting, claim) {
	s := im.take(capacityKey(q, name))
	switch text := s.text(); {
	case s == nil:
		return nil, nil
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		return s, im.parseClaim(s, text[1:len(text)-1])
	case strings.HasSuffix(text, weight), strings.HasSuffix(text, percent):
		return s, im.parseClaim(s, text)
	case strings.HasSuffix(name, "maximum-capacity") && im.number(s, -1, 100) < 0:
		return s, claim{}
	}
	return s, claim{anyType: {im.number(s, 0, 100), percent}}
}

// divide shares out a parent's guarantee and ceiling, as far as they are known, among its children.
func (im *importer) divide(parent *queue, p partition, guarantee, ceiling amounts) {
	sources, claims := make([]*Setting, len(parent.children)), make([]claim, len(parent.children))
	for i, q := range parent.children {
		sources[i], claims[i] = im.takeCapacity(q, p.keyPrefix+"capacity")
	}
	parts := im.apportion(claims, guarantee)
	weights, exact := weigh(claims, parts)
	anyGiven := cmp.Or(sources...) != nil
	for i, q := range parent.children {
		if s := sources[i]; anyGiven {
			q.in(p.label).setWeight(s, weights[i])
			im.setGuarantee(q.in(p.label), s, parts[i])
			if !exact {
				s.approximate("to weigh it against its siblings %s", p.whyLost)
			}
			if !claims[i].coveredBy(parts[i]) {
				s.approximate("a guarantee %s", p.whyLost)
			}
		}
		if p.label == unlabelled {
			q.fraction = parent.fraction * max(weights[i], lightest) / max(sum(weights), lightest*float64(len(weights)))
			q.absolute = parent.absolute || claims[i].hasKind("")
		}
		im.divide(q, p, parts[i], im.importCeiling(q, p, ceiling))
	}
}

// importCeiling reads a queue's maximum, and returns what its children's percentages are of.
func (im *importer) importCeiling(q *queue, p partition, above amounts) amounts {
	s, c := im.takeCapacity(q, p.keyPrefix+"maximum-capacity")
	if s == nil {
		return above
	}
	own := im.importMax(s, c, above, p.whyLost)
	if len(own) > 0 && p.label == unlabelled && len(im.config.Labels) > 0 {
		s.approximate("it also counts what the queue holds on labelled nodes")
	}
	q.in(p.label).max = own
	ceiling := amounts{}
	maps.Copy(ceiling, above)
	maps.Copy(ceiling, own)
	return ceiling
}

// apportion gives out absolute amounts first, percentages of what they leave
// next, and the rest by weight.
func (im *importer) apportion(claims []claim, whole amounts) []amounts {
	parts := make([]amounts, len(claims))
	for i := range parts {
		parts[i] = amounts{}
	}
	for name := range im.types {
		totals := map[string]float64{}
		for _, c := range claims {
			p, _ := c.of(name)
			totals[p.kind] += p.number
		}
		total, known := whole[name]
		left := max(total-totals[""], 0)
		for i, c := range claims {
			switch p, given := c.of(name); {
			case !given, p.kind != "" && !known:
			case p.kind == "" || p.number == 0:
				parts[i][name] = p.number
			case p.kind == percent:
				parts[i][name] = left * p.number / max(totals[percent], 100)
			default:
				parts[i][name] = left * max(100-totals[percent], 0) / 100 * p.number / totals[weight]
			}
		}
	}
	return parts
}

// weigh returns siblings' weights, and whether they could be compared at all.
func weigh(claims []claim, parts []amounts) (weights []float64, exact bool) {
	weights = make([]float64, len(claims))
	for _, name := range []string{"memory", "cpu"} {
		kinds, resolved := map[string]bool{}, true
		for i, c := range claims {
			p, given := c.of(name)
			if weights[i] = p.number; p.number > 0 {
				kinds[p.kind] = true
			}
			_, known := parts[i][name]
			resolved = resolved && (known || !given)
		}
		if len(kinds) == 1 && !kinds[""] {
			return weights, true
		}
		for i, part := range parts {
			weights[i] = part[name]
		}
		if total := sum(weights); resolved && total > 0 {
			for i := range weights {
				weights[i] *= 100 / total
			}
			return weights, true
		}
	}
	for i := range weights {
		weights[i] = 1
	}
	return weights, !slices.ContainsFunc(claims, func(c claim) bool { return c.hasKind("") || c.hasKind(percent) || c.hasKind(weight) })
}

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// hasKind reports whether the claim asks for anything in that way.
func (c claim) hasKind(kind string) bool {
	for _, p := range c {
		if p.kind == kind && p.number > 0 {
			return true
		}
	}
	return false
}

// coveredBy reports whether all that the claim asks for has become an amount.
func (c claim) coveredBy(part amounts) bool {
	for name, p := range c {
		if _, known := part[name]; p.number > 0 && !known && (name != anyType || len(part) == 0) {
			return false
		}
	}
	return true
}
