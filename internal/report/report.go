// Package report answers questions from a view of the state. It is pure, so
// every interface to the cluster gives the same answers.
package report

import (
	"iter"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/state"
)

// Answer answers a query that needs nothing but a view and the time.
func Answer(view *state.State, now events.Stamp, caller events.Identity, query events.Body) (any, error) {
	switch q := query.(type) {
	case *events.Watch:
		id, app, err := view.FindApp(caller, q.App)
		if err != nil {
			return nil, err
		}
		return App(id, app), nil
	case *events.ListApps:
		return apps(view, q), nil
	case *events.ListContainers:
		return containers(view, caller, q)
	case *events.ListNodes:
		return nodes(view, q), nil
	case *events.ListLabels:
		return labels(view, q), nil
	case *events.ListQueues:
		return queues(view, q), nil
	case *events.ListUsage:
		return usage(view, now.Now, q)
	case *events.ListCredentials:
		return credentials(view, now, q), nil
	case *events.Confirm:
		return nil, nil
	case *events.ListHosted:
		return hosted(view, caller.Name, q), nil
	case *events.CheckConfig:
		return fsm.Resume(view).Apply(events.Event{From: caller, What: events.Tagged{Body: &q.Configure}})
	case *events.GetConfig:
		return config(view), nil
	case *events.Why:
		return why(fsm.Begin(view, now).View(), caller, q.App)
	case *events.DryRun:
		return dryRun(fsm.Begin(view, now).View(), caller, q.Job)
	}
	return nil, events.Refuse(events.Malformed, "%T is not a question for the leader", query)
}

// pageBytes leaves half of a reply spare, since item sizes are estimates.
const pageBytes = events.MaxReplyBytes / 2

// page describes the items that follow a cursor until a reply is full.
// describe returns an item's size in bytes, or zero to leave it out.
func page[ID ~uint32 | ~uint64, V, T any](items iter.Seq2[ID, V], describe func(ID, V) (T, int)) events.Page[T] {
	var result events.Page[T]
	total := 0
	for id, value := range items {
		item, size := describe(id, value)
		if size == 0 {
			continue
		}
		result.Items = append(result.Items, item)
		if total += size; total >= pageBytes {
			result.Next = uint64(id)
			break
		}
	}
	return result
}
