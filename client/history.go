package client

import (
	"context"
	"iter"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// At returns a client whose listings, App, Why, Config and DryRun answer as of
// a past moment. It refuses commands, and shares c's connection.
func (c *Client) At(t time.Time) *Client {
	past := *c
	past.at = max(transport.Wall(t), 1)
	return &past
}

// History yields what has happened, oldest first. With query.Wait it goes on to
// yield what happens next, through any failover, until its context ends.
func (c *Client) History(ctx context.Context, query events.ListHistory) iter.Seq2[events.Happening, error] {
	return func(yield func(events.Happening, error) bool) {
		follow, next := query.Wait, query
		for next.Wait = false; ; {
			page, err := c.historyPage(ctx, &next)
			if err != nil {
				yield(events.Happening{}, err)
				return
			}
			for _, happening := range page.Happenings {
				if !yield(happening, nil) {
					return
				}
			}
			if !page.More && !follow {
				return
			}
			next.After, next.Latest, next.Wait = page.Next, 0, follow
		}
	}
}

func (c *Client) historyPage(ctx context.Context, query *events.ListHistory) (page events.History, err error) {
	if query.Wait {
		err = c.await(ctx, query, events.MaxHold, &page)
	} else {
		err = c.call(ctx, query, &page)
	}
	return page, err
}
