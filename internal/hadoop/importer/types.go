package importer

import (
	"cmp"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
)

const typesKey = "yarn.resource-types"

func (im *importer) importTypes(scheduler scheduler) {
	im.config.Resources = events.Map[resources.Definition]{}
	im.types = map[string]resourceType{
		"memory": {resources.Bytes, "Mi", 1 << 20},
		"cpu":    {resources.Fractional, "", resources.Thousandths},
		"gpu":    {resources.Fractional, "", resources.Thousandths},
	}
	im.importLimits("memory", "-mb", scheduler)
	im.importLimits("cpu", "-vcores", scheduler)
	im.importLimits("gpu", "", scheduler)
	declared := im.take(typesKey)
	for _, yarnName := range commaList(declared.text()) {
		name := weftTypeName(yarnName)
		if _, builtin := im.types[name]; builtin {
			declared.keep("%s is built in, as %s", yarnName, name)
			continue
		}
		if len(im.types) == resources.MaxTypes {
			im.refuse(declared, "a cluster can have %d types, counting cpu, memory and gpu", resources.MaxTypes)
			return
		}
		declared.keep("resources.%s", name)
		im.types[name] = im.importUnit(name)
		im.config.Resources[name] = resources.Definition{Unit: im.types[name].unit}
		im.importLimits(name, "", scheduler)
	}
}

// importUnit picks the unit that can read amounts as Hadoop's clients send them.
func (im *importer) importUnit(name string) resourceType {
	im.take(typesKey + "." + name + ".type").keep("every type is countable")
	s := im.take(typesKey + "." + name + ".units")
	t := resourceType{resources.Count, s.text(), yarnUnits[s.text()]}
	switch {
	case t.stored == 0:
		im.refuse(s, "%.64q must be one of p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi", s.text())
		return resourceType{resources.Count, "", 1}
	case t.yarnUnit == "m":
		t.unit, t.stored = resources.Fractional, 1
	case t.stored < 1:
		t.stored = 1
		s.approximate("nothing is finer than a thousandth, so 1 stands for 1%s", t.yarnUnit)
	case t.stored > 1000:
		t.unit = resources.Bytes
	}
	s.keep("unit: %s", t.unit)
	return t
}

// importLimits reads a type's limits. Memory and cores have older keys too, with a suffix.
func (im *importer) importLimits(name, olderSuffix string, scheduler scheduler) {
	limit := func(yarnKey, key string) (*Setting, string) {
		s := im.take(typesKey + "." + yarn.TypeName(name) + "." + yarnKey)
		if olderSuffix != "" {
			older := im.take("yarn.scheduler." + yarnKey + olderSuffix)
			if s = cmp.Or(s, older); s != older {
				older.ignore("%s wins", s.Name)
			}
		}
		if s == nil {
			return nil, ""
		}
		if key == "step" && scheduler != fairScheduler {
			s.ignore("only the fair scheduler has increments")
			return nil, ""
		}
		amount := im.parseAmount(s, name, s.text())
		if amount >= endless || amount == 0 && key != "max" {
			s.keep("no limit")
			return nil, ""
		}
		text := im.types[name].format(amount)
		s.keep("resources.%s.%s: %s", name, key, text)
		return s, text
	}
	d := im.config.Resources[name]
	var least *Setting
	least, d.Min = limit("minimum-allocation", "min")
	_, d.Max = limit("maximum-allocation", "max")
	_, d.Step = limit("increment-allocation", "step")
	if scheduler != fairScheduler {
		d.Step = d.Min
		least.keep("it is also the step")
	}
	if olderSuffix == "" {
		least.approximate("it applies only to work that asks for %s", name)
	}
	if d != (resources.Definition{}) {
		im.config.Resources[name] = d
	}
}
