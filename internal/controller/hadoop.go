package controller

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/clientconf"
	"github.com/weft/weft/internal/hadoop/resourcemanager"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/internal/web"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

// adapted is the controller as an adapter sees it.
type adapted struct{ *controller }

func (a adapted) Call(ctx context.Context, caller events.Identity, body events.Body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	return a.conn.CallFor(ctx, caller, 0, body, 0, result)
}

func (a adapted) View() *state.State { return a.replica.View() }

func (a adapted) Current(ctx context.Context) (*state.State, error) {
	err := a.catchUp(ctx)
	return a.replica.View(), err
}

func (a adapted) Password(id events.Identity) []byte { return a.keys.Password(id) }

func (a adapted) ProxyURL() string { return transport.ProxyPort.URL(a.address) }

// serveAdapters serves YARN's protocols, the HTTP API and the pages until ctx ends.
func (c *controller) serveAdapters(ctx context.Context, place Place, fail func(error)) error {
	listener, err := net.Listen("tcp", place.listenAt(transport.HadoopPort))
	if err != nil {
		return err
	}
	go func() {
		if err := c.hadoop.ServeRPC(ctx, listener); err != nil {
			fail(err)
		}
	}()
	routes := http.NewServeMux()
	c.hadoop.AddREST(routes)
	routes.Handle(web.Root+"/", web.API(adapted{c}))
	routes.Handle("/", web.Pages(adapted{c}))
	return errors.Join(
		c.servePages(ctx, place, transport.PagesPort, web.OwnOrigins(adapted{c}, routes)),
		c.servePages(ctx, place, transport.ProxyPort, c.hadoop.Proxy(transport.IsLocal(place.Address))))
}

// serveAccess gives a person a token that lasts as long as a certificate of theirs does.
func (c *controller) serveAccess(r request) error {
	view, err := adapted{c}.Current(r.Context())
	if err := errors.Join(err, view.Trust(r.caller)); err != nil {
		return err
	}
	party, _ := view.Party(r.caller.Role, r.caller.Name)
	expires := time.Now().Add(party.Life).UTC().Truncate(time.Second)
	token := c.hadoop.UserToken(r.caller, expires)
	access := clientconf.Access{
		User: r.caller.Name, Expires: expires, Identifier: token.Identifier, Password: token.Password, Bearer: resourcemanager.Bearer(token),
		Controllers: c.route().Controllers, Profiles: map[string]clientconf.Size{}, Types: map[string]string{},
	}
	for _, profile := range view.Config.Profiles {
		access.Profiles[profile.Name] = view.Config.Catalog.Name(profile.Size.Amounts)
	}
	for _, t := range view.Config.Catalog {
		if !t.Retired {
			access.Types[yarn.TypeName(t.Name)] = yarn.Units(t.Unit)
		}
	}
	if access.WebAuthority, _, err = c.keys.ForBrowsers(transport.Host(c.address)); err != nil {
		return err
	}
	return json.NewEncoder(r.response).Encode(access)
}
