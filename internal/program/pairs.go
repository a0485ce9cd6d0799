package program

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Pairs returns a repeatable flag of NAME=VALUE pairs separated by commas.
// Unlike pflag's own, it refuses a name that is given twice.
func Pairs[M ~map[string]string](into *M) pflag.Value { return pairs[M]{into} }

type pairs[M ~map[string]string] struct{ into *M }

func (p pairs[M]) Type() string { return "NAME=VALUE,..." }

func (p pairs[M]) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !found || name == "" {
			return fmt.Errorf("%q is not NAME=VALUE", pair)
		}
		if err := AddPair(p.into, name, strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

// AddPair adds to a map that may be nil, refusing a name that it has.
func AddPair[M ~map[string]string](into *M, name, value string) error {
	if _, twice := (*into)[name]; twice {
		return fmt.Errorf("%s is given twice", name)
	}
	if *into == nil {
		*into = M{}
	}
	(*into)[name] = value
	return nil
}

func (p pairs[M]) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(*p.into)) {
		parts = append(parts, name+"="+(*p.into)[name])
	}
	return strings.Join(parts, ",")
}
