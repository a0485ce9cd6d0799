package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/resourcemanager"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// Authenticate takes a certificate on the port that asks for one, and a token on any.
func (a adapted) Authenticate(r *http.Request) (events.Identity, error) {
	caller, err := a.hadoop.Authenticate(r)
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		caller, err = a.authorize(r, people)
	}
	if err != nil {
		return caller, err
	}
	// Without a leader, the status is still worth showing, and the rest will say why not.
	view := a.View()
	if a.checkReady() == nil {
		view, err = a.Current(r.Context())
	}
	return caller, cmp.Or(err, view.Trust(caller))
}

// ViewAt follows Authenticate, which has brought a controller that is ready up to date.
func (a adapted) ViewAt(ctx context.Context, at events.WallTime) (*state.State, events.Stamp, error) {
	if at != 0 {
		return a.viewAt(ctx, at)
	}
	return a.View(), a.replica.Clock()(), a.checkReady()
}

func (a adapted) Ask(ctx context.Context, caller events.Identity, at events.WallTime, body events.Body, result any) error {
	var hold time.Duration
	if events.ClassOf(body) == events.Query { // it may wait for news, or replay the history
		hold = events.MaxHold
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience+hold)
	defer cancel()
	return a.conn.CallFor(ctx, caller, at, body, hold, result)
}

func (a adapted) Samples(from, until events.WallTime, most int) []events.Sample {
	return a.history.Samples(from, until, most)
}

func (a adapted) HistoryFrom() events.WallTime {
	if spans := a.history.Spans(); len(spans) > 0 {
		return spans[0].From
	}
	return 0
}

func (a adapted) Controllers(ctx context.Context) []events.ControllerInfo {
	members := a.replica.Members()
	ids := make([]events.Identity, len(members))
	for i, member := range members {
		ids[i] = member.Identity
	}
	infos := a.survey(ctx, ids, false)
	for i, member := range members {
		if infos[i].Name == "" {
			infos[i] = events.ControllerInfo{Name: member.Name, Address: member.Address, Role: "unreachable", Hears: []string{}}
		}
	}
	return infos
}

func (a adapted) Origins() (origins []string) {
	for _, member := range a.replica.Members() {
		origins = append(origins, transport.PagesPort.URL(member.Address))
	}
	return origins
}

// serveToken trades a certificate for a token that lasts no longer than one does.
func (c *controller) serveToken(r request) error {
	life, bad := time.ParseDuration(r.URL.Query().Get("life"))
	view, err := adapted{c}.Current(r.Context())
	if err := errors.Join(err, view.Trust(r.caller)); err != nil {
		return err
	}
	party, _ := view.Party(r.caller.Role, r.caller.Name)
	if bad != nil || life <= 0 {
		return events.Refuse(events.Invalid, "a token's life must be a time above zero")
	}
	expires := time.Now().Add(min(life, party.Life)).UTC()
	return json.NewEncoder(r.response).Encode(transport.Bearer{
		Token: resourcemanager.Bearer(c.hadoop.UserToken(r.caller, expires)), Expires: expires, URL: transport.PagesPort.URL(c.address),
	})
}
