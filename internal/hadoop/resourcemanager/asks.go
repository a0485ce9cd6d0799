package resourcemanager

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
)

const (
	anywhere = "*"
	// maxPreferred keeps a request within one call. The places with the most to do are kept.
	maxPreferred = 4000
)

// table is what a master wants under one priority, request id and size. Its
// rows overlap: the one for anywhere is the total, and the others say where.
type table struct {
	priority  int32
	requestID int64
	size      resources.Amounts
	label     *string
	rows      map[string]row
}

type row struct {
	count int
	relax bool // to this level, from a narrower one
}

// tables holds them by the id of the core's ask. That follows from the key, so it is the same in any session.
type tables map[int64]*table

// amended returns copies of the tables that some rows change, with those rows in.
func (all tables) amended(asks []*pb.Ask) (tables, error) {
	changed := tables{}
	for _, ask := range asks {
		size, location := yarn.Amounts(ask.Size), ask.GetLocation()
		id := int64(xxhash.Sum64(fmt.Append(nil, ask.Priority.GetPriority(), ask.GetRequestId(), size)) & math.MaxInt64)
		if changed[id] == nil {
			changed[id] = &table{priority: ask.Priority.GetPriority(), requestID: ask.GetRequestId(), size: size, rows: map[string]row{}}
			if old := all[id]; old != nil {
				changed[id].label, changed[id].rows = old.label, maps.Clone(old.rows)
			}
		}
		t := changed[id]
		if location == anywhere {
			t.label = ask.Label
		} else if ask.GetLabel() != "" {
			return nil, yarn.InvalidLabel.Errorf("a label goes on the row for %s, not on that for %.64q", anywhere, location)
		}
		if t.rows[location] = (row{int(ask.GetCount()), ask.GetRelaxLocality()}); ask.GetCount() <= 0 {
			delete(t.rows, location)
		}
		if len(t.rows) > events.MaxNodes {
			return nil, yarn.InvalidAsk.Errorf("a request names over %d places", events.MaxNodes)
		}
	}
	return changed, nil
}

// granted counts a container down, in the rows that it was placed by.
func (t *table) granted(locations ...string) {
	for _, location := range append(locations, anywhere) {
		if r := t.rows[location]; r.count > 1 {
			t.rows[location] = row{r.count - 1, r.relax}
		} else {
			delete(t.rows, location)
		}
	}
}

// YARN serves smaller priorities first, and Weft larger. This maps each way.
func reversed(priority int) int { return ^priority }

// request returns the one request that the rows come to.
func (t *table) request(p places, defaultLabel string) events.Request {
	total := t.rows[anywhere]
	r := events.Request{Count: total.count, Priority: reversed(int(t.priority)), Resources: maps.Clone(t.size)}
	if r.Count == 0 {
		return r
	}
	r.Label = *cmp.Or(t.label, &defaultLabel)
	if len(t.rows) > 1 && total.relax {
		r.Prefer = t.preferred(p, total.count)
	} else if !total.relax {
		if r.Require, r.Prefer = t.required(p, total.count); len(r.Require) == 0 {
			return events.Request{} // nowhere is allowed
		}
	}
	return r
}

// list turns counts into places. One that could take them all needs no count.
func list(counts map[string]int, total int) (places []events.Place) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if count := counts[name]; count >= total {
			places = append(places, events.Place{Name: name})
		} else if count > 0 {
			places = append(places, events.Place{Name: name, Count: count})
		}
	}
	return places
}

// preferred leaves out unknown places, which are not worth waiting for, and
// racks that are there only because their hosts are.
func (t *table) preferred(p places, total int) []events.Place {
	counts := map[string]int{}
	for location, r := range t.rows {
		for _, name := range p.known(location) {
			if !isRack(name) {
				counts[name] += r.count
				counts[p.racks[name]] -= r.count
			} else if r.relax {
				counts[name] += r.count
			}
		}
	}
	if len(counts) > maxPreferred {
		for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })[maxPreferred:] {
			delete(counts, name)
		}
	}
	return list(counts, total)
}

func (t *table) required(p places, total int) (require, prefer []events.Place) {
	required, preferred := map[string]int{}, map[string]int{}
	for location, r := range t.rows {
		for _, name := range p.possible(location) {
			switch rack := t.rows[p.racks[name]]; {
			case isRack(name) && !r.relax:
			case !isRack(name) && rack.relax: // the whole rack will do, after a while
				preferred[name] = r.count
			default:
				required[name] = r.count
			}
		}
	}
	return list(required, total), list(preferred, total)
}
