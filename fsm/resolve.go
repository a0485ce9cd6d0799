package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// The profiles that the cluster generates.
const (
	minimumProfile = "minimum"
	maximumProfile = "maximum"
)

// Resolution is what a request comes to on this cluster, and how.
type Resolution struct {
	Shape          *state.Shape
	Given, Profile resources.Partial
	Asked          resources.Vector // before normalization
	Notes          []string
}

// Resolve validates a request and then normalizes it. It is a pure function:
// a caller applies nothing until all of a call's requests have resolved.
func Resolve(s *state.State, queue, user string, request *events.Request, master bool) (r Resolution, err error) {
	r.Shape = &state.Shape{
		Priority: request.Priority, Master: master, Where: sorted(request.Where),
		Gang: request.Gang, MaxLive: request.MaxLive, TimeLimit: request.TimeLimit,
	}
	if _, found := s.PartitionNamed(request.Label); !found {
		return r, unknownLabel(s, request.Label)
	}
	catalog, holders := s.Config.Catalog, holders{s, r.Shape}
	if err := holders.checkPlaces(); err != nil {
		return r, err
	}
	if r.Given, err = catalog.ParseKnown(request.Resources); err != nil {
		return r, events.Refuse(events.Invalid, "%v", err)
	}
	if r.Profile, err = profile(holders, request.Profile); err != nil {
		return r, err
	}
	r.Asked = catalog.WithDefaults(r.Given.Over(r.Profile))

	var faults []string
	if gpu := r.Asked[resources.GPU]; gpu > resources.Thousandths && gpu%resources.Thousandths != 0 {
		faults = append(faults, fmt.Sprintf("gpu %s is neither a share of one device nor whole devices", resources.Fractional.Format(gpu)))
	}
	for _, finding := range catalog.Validate(r.Asked) {
		if finding.OverMaximum() && s.Config.CapOverMaximum {
			r.Notes = append(r.Notes, finding.String()+", and was capped")
		} else {
			faults = append(faults, finding.String())
		}
	}
	if faults != nil {
		return r, events.Refuse(events.Invalid, "%s; ask for less", strings.Join(faults, "; "))
	}
	r.Shape.Size = catalog.Normalize(r.Asked)

	note, err := holders.checkSize()
	if note != "" {
		r.Notes = append(r.Notes, note)
	}
	if err != nil {
		return r, err
	}
	return r, cmp.Or(checkQueueTakes(s, queue, user, r.Shape, request.Count), holders.checkGang(request.Count))
}

func sorted(where events.Where) events.Where {
	places := func(given []events.Place) []events.Place {
		return slices.Compact(slices.SortedFunc(slices.Values(given), func(a, b events.Place) int { return strings.Compare(a.Name, b.Name) }))
	}
	where.Require, where.Prefer = places(where.Require), places(where.Prefer)
	where.Avoid = slices.Compact(slices.Sorted(slices.Values(where.Avoid)))
	return where
}

func profile(h holders, name string) (resources.Partial, error) {
	config := h.s.Config
	switch strings.ToLower(name) {
	case "":
		return resources.Partial{}, nil
	case minimumProfile:
		return resources.Whole(config.Catalog.Normalize(resources.Vector{})), nil
	case maximumProfile:
		return maximum(h)
	}
	if found := config.Profile(name); found != nil {
		return found.Size, nil
	}
	names := []string{minimumProfile, maximumProfile}
	for _, p := range config.Profiles {
		names = append(names, p.Name)
	}
	return resources.Partial{}, events.Refuse(events.Invalid, "there is no profile %q; this cluster has %s", name, strings.Join(names, ", "))
}

// maximum is the largest size that could be granted: the configured maxima,
// within the largest node that the request may use.
func maximum(h holders) (resources.Partial, error) {
	catalog := h.s.Config.Catalog
	var largest resources.Vector
	known := false
	for node := range h.all() {
		if size := catalog.Within(node.Declared); !known || size.Compare(&largest) > 0 {
			largest, known = size, true
		}
	}
	for slot, t := range catalog {
		switch {
		case known:
		case t.Max != resources.Unlimited:
			largest[slot] = t.Max
		case t.Default != 0:
			return resources.Partial{}, events.Refuse(events.Invalid,
				"profile maximum has no value yet: %s has no configured max, and no node that the request may use has registered", t.Name)
		}
	}
	return resources.Whole(largest), nil
}

// ResolveStage is Resolve for one stage of a job.
func ResolveStage(s *state.State, queue, user string, job *events.Job, stage int) (Resolution, error) {
	r, err := Resolve(s, queue, user, &job.Stages[stage].Request, job.Kind == events.Managed)
	return r, events.Within(job.Stages[stage].Title(), err)
}

// note tells the caller of the event that is being applied something.
func (m *Machine) note(about string, notes ...string) {
	for _, note := range notes[:min(len(notes), events.MaxNotes-len(m.notes))] {
		if about != "" {
			note = fmt.Sprintf("%s: %s", about, note)
		}
		m.notes = append(m.notes, events.Clip(note))
	}
}
