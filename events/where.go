package events

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Where says which nodes a request may use, and which it would rather.
type Where struct {
	Label   string  // the partition; empty for the nodes that have no label
	Match   []Match // a node must pass all of these
	Require []Place // a node must be in one of these; never relaxed
	Prefer  []Place // relaxed from node to rack to anywhere, each after Delay
	Avoid   []string
	Spread  Spread
	Delay   *time.Duration // in place of the cluster's locality delay
}

// Match passes a node whose attribute has one of some values.
type Match struct {
	Key   string
	OneOf []string
}

func (m Match) String() string { return m.Key + "=" + strings.Join(m.OneOf, ",") }

// Place is a node, a host, or a rack. A rack's name starts with a slash.
type Place struct {
	Name  string
	Count int // if not zero, at most this many of the request's containers are steered there at a time
}

// IsRack reports whether the place is a rack.
func (p Place) IsRack() bool { return strings.HasPrefix(p.Name, "/") }

// Places makes places of names, with no counts.
func Places(names ...string) []Place {
	places := make([]Place, len(names))
	for i, name := range names {
		places[i].Name = name
	}
	return places
}

// Spread keeps a request's live containers apart.
type Spread string

// The ways to spread.
const (
	OnePerNode Spread = "node" // agents on one host count as one node
	OnePerRack Spread = "rack"
)

// CheckPlace refuses what could not name a node or a rack.
func CheckPlace(name string) error {
	if (Place{Name: name}).IsRack() {
		return checkRack(name)
	}
	return checkIdentityName("node", name)
}

func checkAvoided(names []string) error {
	err := checkLength("places to avoid", len(names), MaxPlaces)
	for _, name := range names {
		err = cmp.Or(err, CheckPlace(name))
	}
	return err
}

func checkPlaces(how string, places []Place, avoided map[string]bool) error {
	if err := checkLength(how+" places", len(places), MaxPlaces); err != nil {
		return err
	}
	counts := map[string]int{}
	for _, place := range places {
		if err := cmp.Or(CheckPlace(place.Name), checkRange("the count of "+place.Name, place.Count, 0, MaxCount)); err != nil {
			return err
		}
		if avoided[place.Name] || avoided[Host(place.Name)] || avoided[strings.TrimPrefix(place.Name, "/")] {
			return Refuse(Invalid, "%s is both %s and avoided", place.Name, how)
		}
		if count, twice := counts[place.Name]; twice && count != place.Count {
			return Refuse(Invalid, "%s is %s twice, with different counts", place.Name, how)
		}
		counts[place.Name] = place.Count
	}
	return nil
}

// check also refuses the contradictions that show without knowing the cluster.
func (w *Where) check(count int, alsoAvoided []string) error {
	avoided := map[string]bool{}
	if len(w.Require)+len(w.Prefer) > 0 {
		for _, name := range slices.Concat(w.Avoid, alsoAvoided) {
			avoided[name] = true
		}
	}
	err := cmp.Or(checkAvoided(w.Avoid), checkPlaces("required", w.Require, avoided), checkPlaces("preferred", w.Prefer, avoided),
		w.checkMatches(), checkTime("the locality delay", w.Delay))
	switch {
	case err != nil:
		return err
	case w.Spread != "" && w.Spread != OnePerNode && w.Spread != OnePerRack:
		return Refuse(Invalid, "spread is %.64q; it must be node or rack", w.Spread)
	case w.Label != "":
		err = checkLabel(w.Label)
	}
	return cmp.Or(err, w.checkRequired(count))
}

func (w *Where) checkMatches() error {
	if err := checkLength("attributes to match", len(w.Match), MaxAttributes); err != nil {
		return err
	}
	for i, match := range w.Match {
		if len(match.OneOf) == 0 || len(match.OneOf) > MaxAttributes || slices.Contains(match.OneOf, "") {
			return Refuse(Invalid, "a match on %.64q needs from 1 to %d values, none empty", match.Key, MaxAttributes)
		}
		if slices.ContainsFunc(w.Match[:i], func(earlier Match) bool { return earlier.Key == match.Key }) {
			return Refuse(Invalid, "attribute %.64q is matched twice, and a node has one value; for either, write KEY=A,B", match.Key)
		}
		for _, value := range match.OneOf {
			if err := checkAttribute(match.Key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Where) checkRequired(count int) error {
	if len(w.Require) == 0 {
		return nil
	}
	hosts, racks := map[string]bool{}, map[string]bool{}
	for _, place := range w.Require {
		if place.IsRack() {
			racks[place.Name] = true
		} else {
			hosts[Host(place.Name)] = true
		}
	}
	for _, place := range w.Prefer {
		if place.IsRack() && len(hosts) == 0 && !racks[place.Name] || !place.IsRack() && len(racks) == 0 && !hosts[Host(place.Name)] {
			return Refuse(Invalid, "%s is preferred, but is not among the required places", place.Name)
		}
	}
	if room := len(hosts) + len(racks); count > room && (w.Spread == OnePerRack || w.Spread == OnePerNode && len(racks) == 0) {
		return Refuse(Invalid, "%d containers cannot be spread one per %s over %d required places", count, w.Spread, room)
	}
	return nil
}
