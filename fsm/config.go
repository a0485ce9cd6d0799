package fsm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func (m *Machine) configure(file *events.Config) error {
	config, err := buildConfig(m.s.Config, file)
	if err != nil {
		return err
	}
	sizes, err := m.sizesUnder(config.Catalog)
	if err = cmp.Or(err, m.checkRetired(config.Catalog), m.checkRoomForLabels(file.Labels), m.checkQueueChange(config)); err != nil {
		return err
	}
	m.s.Config = config
	m.defineLabels(file.Labels)
	for i, size := range sizes {
		if id := events.NodeID(i + 1); size != m.s.Node(id).Declared {
			m.s.Redeclare(id, size)
		}
	}
	m.admitHeld()
	m.noteGuarantees()
	for _, profile := range config.Profiles {
		for _, finding := range config.Catalog.Validate(profile.Size.Amounts) {
			m.note("profile "+profile.Name, finding.String())
		}
	}
	return nil
}

func buildConfig(current *state.Config, file *events.Config) (config *state.Config, err error) {
	config = state.DefaultConfig()
	config.File, config.CapOverMaximum = *file, file.OverMaximum == events.CapOverMaximum
	config.LocalityDelay = *cmp.Or(file.Locality.Delay, &config.LocalityDelay)
	config.Preempts = *cmp.Or(file.Preemption.Enabled, &config.Preempts)
	config.Grace = *cmp.Or(file.Preemption.Grace, &config.Grace)
	config.ReserveAfter = *cmp.Or(file.Reservation.After, &config.ReserveAfter)
	config.Timeouts = file.Keeping(events.Config{Timeouts: current.Timeouts}).Timeouts
	if config.Catalog, err = current.Catalog.Redefine(file.Resources); err != nil {
		return nil, events.Refuse(events.Invalid, "resources: %v", err)
	}
	if err := checkGPULimits(config.Catalog[resources.GPU]); err != nil {
		return nil, err
	}
	if err := buildQueues(config); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Profiles)) {
		size, err := config.Catalog.ParseKnown(file.Profiles[name])
		switch {
		case err != nil:
			return nil, events.Refuse(events.Invalid, "profiles: %s: %v", name, err)
		case strings.EqualFold(name, minimumProfile), strings.EqualFold(name, maximumProfile):
			return nil, events.Refuse(events.Invalid, "profiles: %s is generated from the types' limits, and cannot be defined", name)
		case config.Profile(name) != nil:
			return nil, events.Refuse(events.Invalid, "profiles: %s is defined twice", name)
		}
		config.Profiles = append(config.Profiles, state.Profile{Name: name, Size: size})
	}
	return config, nil
}

// checkGPULimits makes sure that normalizing gives a share of one device, or whole ones.
func checkGPULimits(t resources.Type) error {
	const whole = resources.Thousandths
	for _, limit := range []int64{t.Min, t.Step, t.Max, t.Default} {
		if limit > whole && limit != resources.Unlimited && limit%whole != 0 || t.Step > 0 && t.Step < whole && whole%t.Step != 0 {
			return events.Refuse(events.Invalid, "resources: gpu: a limit above 1 must be whole, and a step below 1 must divide it")
		}
	}
	return nil
}

// sizesUnder reads every node's offer again, since a node may have offered a
// type before the cluster defined it.
func (m *Machine) sizesUnder(catalog resources.Catalog) (sizes []resources.Vector, err error) {
	var total resources.Vector
	for _, node := range m.s.Nodes(0) {
		offer, _, err := catalog.Parse(node.Agent.Offer)
		if err != nil {
			return nil, events.Refuse(events.Invalid, "resources: in what node %s offers, %v; set the type's unit", node.Name, err)
		}
		if node.Active() && !total.Add(&offer.Amounts) {
			return nil, events.Refuse(events.Invalid, "resources: with what node %s offers, the cluster's total overflows", node.Name)
		}
		sizes = append(sizes, offer.Amounts)
	}
	return sizes, nil
}

// checkRetired refuses to drop a type that unfinished work has asked for.
func (m *Machine) checkRetired(catalog resources.Catalog) error {
	for slot, t := range m.s.Config.Catalog {
		if t.Retired || !catalog[slot].Retired {
			continue
		}
		for _, request := range m.s.Requests.All() {
			if request.Shape.Size[slot] > 0 && m.s.Apps.Get(request.App).Retired == 0 {
				return events.Refuse(events.Conflict, "resources: %s cannot be removed while application %d uses it", t.Name, request.App)
			}
		}
	}
	return nil
}
