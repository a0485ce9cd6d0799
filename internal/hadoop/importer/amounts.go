package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
)

// amounts holds, by Weft's name of a type, bytes, thousandths or whole things.
type amounts map[string]float64

// endless is an amount that can only mean no limit, such as Java's largest long.
const endless = 1 << 62

func (a amounts) times(factor float64) amounts {
	scaled := amounts{}
	for name, amount := range a {
		scaled[name] = amount * factor
	}
	return scaled
}

var yarnUnits = map[string]float64{
	"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

// resourceType says how a type's numbers convert.
type resourceType struct {
	unit     resources.Unit
	yarnUnit string  // of a bare number
	stored   float64 // for a bare 1
}

// format rounds down, so that parts never come to more than their whole.
func (t resourceType) format(amount float64) string {
	whole := int64(min(amount, endless))
	if t.yarnUnit == "Mi" {
		whole -= whole % (1 << 20)
	}
	return t.unit.Format(whole)
}

func (im *importer) format(a amounts) resources.Amounts {
	written := resources.Amounts{}
	for name, amount := range a {
		written[name] = im.types[name].format(amount)
	}
	return written
}

func (im *importer) describe(a amounts) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		parts = append(parts, name+"="+im.types[name].format(a[name]))
	}
	return strings.Join(parts, ",")
}

func weftTypeName(yarnName string) string {
	for _, t := range resources.Builtin() {
		if yarn.TypeName(t.Name) == yarnName {
			return t.Name
		}
	}
	return yarnName
}

// The suffixes of portions that are not absolute.
const (
	percent = "%"
	weight  = "w"
)

// portion is a percentage, a weight or, with no kind, an absolute amount.
type portion struct {
	number float64
	kind   string
}

// claim is a portion for each of some types, or one for all under anyType.
type claim map[string]portion

const anyType = ""

func (c claim) of(name string) (portion, bool) {
	if p, found := c[name]; found {
		return p, true
	}
	p, found := c[anyType]
	return p, found
}

var (
	numberAndSuffix = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([A-Za-z%]*)$`)
	// The fair scheduler also takes "1024 mb, 2 vcores" and "50% memory, 50% cpu".
	amountThenType = regexp.MustCompile(`(?i)([\d.]+\s*%?)\s*(mb|vcores|memory|cpu)\b`)
)

func (im *importer) parsePortion(s *Setting, typeName, text string) portion {
	parts := numberAndSuffix.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		im.refuse(s, "%.64q is not an amount", text)
		return portion{}
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // one that is too large is cut to endless
	number, suffix := min(number, endless), parts[2]
	t, known := im.types[typeName]
	switch factor := yarnUnits[cmp.Or(suffix, t.yarnUnit)]; {
	case suffix == percent && number > 100:
		im.refuse(s, "%.64q is more than 100%%", text)
	case suffix == percent || suffix == weight:
		return portion{number, suffix}
	case typeName == anyType:
		im.refuse(s, "%.64q names no resource type", text)
	case !known:
		im.refuse(s, "%.64q is not listed in yarn.resource-types", typeName)
	case factor == 0 || t.unit == resources.Bytes && factor < 1:
		im.refuse(s, "%.64q has no unit of YARN's for %s; those for sizes are k, M, G, T, P, Ki, Mi, Gi, Ti and Pi", text, typeName)
	default:
		return portion{number: min(math.Round(number*t.stored*factor/yarnUnits[t.yarnUnit]), endless)}
	}
	return portion{}
}

func (im *importer) parseAmount(s *Setting, typeName, text string) float64 {
	p := im.parsePortion(s, typeName, text)
	if p.kind != "" {
		im.refuse(s, "%.64q must be an absolute amount", text)
	}
	return p.number
}

// parseClaim reads "30%", "3w" or a list such as "memory=4Gi, vcores=50%".
func (im *importer) parseClaim(s *Setting, text string) claim {
	if !strings.Contains(text, "=") {
		text = amountThenType.ReplaceAllStringFunc(text, func(part string) string {
			return strings.Replace(amountThenType.ReplaceAllString(strings.ToLower(part), "$2=$1,"), "mb", "memory", 1)
		})
	}
	if !strings.Contains(text, "=") {
		return claim{anyType: im.parsePortion(s, anyType, text)}
	}
	parsed := claim{}
	for _, part := range commaList(text) {
		name, amount, _ := strings.Cut(part, "=")
		name = weftTypeName(strings.TrimSpace(name))
		if _, known := im.types[name]; !known {
			im.refuse(s, "%.64q does not start with memory-mb, vcores or a type in yarn.resource-types", part)
			continue
		}
		parsed[name] = im.parsePortion(s, name, amount)
	}
	return parsed
}

// resolve takes a claim's percentages of a whole. It is complete unless one of
// them is of a type that the whole lacks.
func (im *importer) resolve(s *Setting, c claim, whole amounts) (resolved amounts, complete bool) {
	resolved, complete = amounts{}, true
	for name := range im.types {
		total, known := whole[name]
		switch p, given := c.of(name); {
		case !given:
		case p.kind == weight:
			im.refuse(s, "%.64q cannot be a weight", s.text())
		case p.kind == "":
			resolved[name] = p.number
		case known:
			resolved[name] = total * p.number / 100
		case c[name].kind == percent:
			complete = false
		}
	}
	return resolved, complete && len(resolved) > 0
}

func (im *importer) setClusterSize(size resources.Amounts) {
	im.cluster = amounts{}
	for _, name := range slices.Sorted(maps.Keys(size)) {
		t, known := im.types[name]
		amount, err := t.unit.Parse(size[name])
		switch {
		case !known:
			im.fail(fmt.Errorf("the cluster's size: %.64q is not among the types %s", name, strings.Join(slices.Sorted(maps.Keys(im.types)), ", ")))
		case err != nil:
			im.fail(fmt.Errorf("the cluster's size: %s %w", name, err))
		case amount > 0:
			im.cluster[name] = float64(amount)
		}
	}
}
