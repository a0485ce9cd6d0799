package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/sse"

	"github.com/weft/weft/events"
)

// EventFilter picks from the history.
type EventFilter struct {
	After  events.Cursor `query:"after" doc:"The cursor to go on from."`
	Since  time.Time     `query:"since"`
	Latest int           `query:"latest" minimum:"0" maximum:"1000" doc:"Begin with only this many, from the end."`
	App    events.AppID  `query:"app"`
	Node   string        `query:"node"`
	User   string        `query:"user"`
	Kinds  []string      `query:"kind"`
	Search string        `query:"search"`
}

func (f *EventFilter) query() *events.ListHistory {
	return &events.ListHistory{After: f.After, Since: wall(f.Since), Latest: f.Latest, App: f.App, Node: f.Node, User: f.User, Kinds: f.Kinds, Search: f.Search}
}

// Events is part of the history.
type Events struct {
	Items []events.Happening `json:"items"`
	Next  events.Cursor      `json:"next"`
	More  bool               `json:"more" doc:"There is more to look at already."`
}

func (v *visit) events(in *struct {
	EventFilter
	When
}) (Events, error) {
	query, part := in.query(), events.History{}
	query.Until = wall(in.At)
	err := v.Ask(v.ctx, v.caller, 0, query, &part)
	return Events{append([]events.Happening{}, part.Happenings...), part.Next, part.More}, err
}

// Failure ends a stream.
type Failure struct {
	Detail string `json:"detail"`
}

func addStream(api huma.API) {
	operation := huma.Operation{OperationID: "get-events-stream", Method: http.MethodGet, Path: "/events/stream", Summary: "What happens, as it does; it resumes on any controller"}
	sse.Register(api, operation, map[string]any{"message": events.Happening{}, "error": Failure{}}, func(ctx context.Context, in *struct {
		EventFilter
		Last events.Cursor `header:"Last-Event-ID" doc:"In place of after."`
	}, send sse.Sender) {
		in.After = cmp.Or(in.Last, in.After)
		if err := ctx.Value(visitKey{}).(*visit).stream(in.query(), send); ctx.Err() == nil {
			_ = send.Data(Failure{err.Error()}) // it ends either way
		}
	})
}

func (v *visit) stream(query *events.ListHistory, send sse.Sender) error {
	if query.After != "" {
		query.Latest = 0
	} else if query.Since == 0 && query.Latest == 0 {
		query.Since = wall(time.Now())
	}
	for query.Wait = true; ; {
		var part events.History
		_, err := v.Authenticate(v.request) // a stream can outlast its token
		if err == nil {
			err = v.Ask(v.ctx, v.caller, 0, query, &part)
		}
		if err == nil {
			query.After, query.Latest = part.Next, 0
		} else if !errors.Is(err, events.Unavailable) {
			return err
		}
		for _, happening := range part.Happenings {
			if err := send(sse.Message{IDString: string(happening.Cursor), Data: happening}); err != nil {
				return err
			}
		}
		if err := cmp.Or(v.ctx.Err(), send.Comment("")); err != nil { // which shows both ends that the other is there
			return err
		}
	}
}
