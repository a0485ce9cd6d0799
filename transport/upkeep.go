package transport

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/events"
)

const (
	refreshInterval = time.Hour
	refreshRetry    = 5 * time.Second
	// lastChance is how long Close waits for the first refresh, since a
	// command may be over sooner.
	lastChance = time.Second
)

func (c *Conn) startUpkeep() error {
	if c.path == "" {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.stopUpkeep = cancel
	go c.keepUp(ctx)
	_, err := c.nc.Subscribe(NewMembers, func(*nats.Msg) { offer(c.mayHaveMoved, struct{}{}) })
	return err
}

// keepUp renews the credential and follows the controllers' addresses, until ctx ends.
func (c *Conn) keepUp(ctx context.Context) {
	for first := true; ; first = false {
		err := c.refresh(ctx)
		if first {
			close(c.refreshed)
		}
		validity := c.Validity()
		wait := time.Until(validity.After(1).Time())
		if err != nil {
			wait = min(refreshRetry, max(time.Until(validity.Expires.Time())/8, longestPause))
		} else if wait <= 0 { // it has only just come due, or this clock is ahead of the leader's
			wait = max(validity.Expires.Time().Sub(validity.Issued.Time())/8, longestPause)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(wait, refreshInterval)):
		case <-c.mayHaveMoved:
			time.Sleep(c.someJitter())
		}
	}
}

func (c *Conn) refresh(ctx context.Context) error {
	next, query := *c.Credential(), &events.Refresh{}
	if due(c.Validity()) {
		key := newKey()
		next.Key, query.Key = key.pem, key.public
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var news events.Refreshed
	if err := c.Call(ctx, query, 0, &news); err != nil {
		if query.Key != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			slog.Warn("the credential is due for renewal, but no leader answers", "expires", c.Validity().Expires.Time(), "error", err)
		}
		return err
	}
	if query.Key != nil {
		next.Certificate = news.Certificate
	} else if slices.Equal(news.Controllers, next.Controllers) && !c.unsaved {
		return nil
	}
	next.Controllers = news.Controllers
	err := c.Replace(&next)
	if err != nil && !c.unsaved {
		slog.Warn("the credential has changed, but its file could not be", "error", err)
	}
	c.unsaved = err != nil
	return nil
}
