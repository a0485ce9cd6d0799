package resourcemanager

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/rpc"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

const restRoot = "/ws/v1/cluster"

// object is JSON in YARN's shapes, which are too loose to be worth types.
type object = map[string]any

// AddREST adds YARN's REST API, as far as tools use it, to some routes.
func (m *Manager) AddREST(routes *http.ServeMux) {
	for pattern, answer := range map[string]func(*visit, *http.Request) (any, error){
		"GET ": (*visit).restInfo, "GET /{$}": (*visit).restInfo, "GET /info": (*visit).restInfo,
		"GET /metrics":                (*visit).restMetrics,
		"GET /scheduler":              (*visit).restScheduler,
		"GET /nodes":                  (*visit).restNodes,
		"GET /nodes/{node}":           (*visit).restNode,
		"GET /get-node-labels":        (*visit).restLabels,
		"GET /get-node-to-labels":     (*visit).restNodeLabels,
		"GET /apps":                   (*visit).restApps,
		"GET /appstatistics":          (*visit).restStatistics,
		"POST /apps/new-application":  (*visit).restNewApp,
		"GET /apps/{app}":             onApp((*visit).restApp),
		"GET /apps/{app}/appattempts": onApp((*visit).restAttempts),
		"GET /apps/{app}/state":       onApp((*visit).restState),
		"PUT /apps/{app}/state":       onApp((*visit).restKill),
		"GET /apps/{app}/queue":       onApp((*visit).restQueue),
		"PUT /apps/{app}/queue":       onApp((*visit).restQueue),
		"GET /apps/{app}/priority":    onApp((*visit).restPriority),
		"PUT /apps/{app}/priority":    onApp((*visit).restPriority),
	} {
		routes.Handle(strings.Replace(pattern, " ", " "+restRoot, 1), m.serve(func(v *visit, w http.ResponseWriter, r *http.Request) error {
			result, err := answer(v, r)
			if err == nil {
				writeJSON(w, http.StatusOK, result)
			}
			return err
		}))
	}
	routes.Handle("POST "+restRoot+"/apps", m.serve((*visit).restSubmit))
	routes.Handle("/ws/", m.serve(func(_ *visit, _ http.ResponseWriter, r *http.Request) error {
		return events.Refuse(events.NotFound, "Weft does not serve %s %.200q", r.Method, r.URL.Path)
	}))
	// Clients find the active ResourceManager by this.
	routes.Handle("GET /cluster", m.serve(func(v *visit, w http.ResponseWriter, r *http.Request) error {
		info, err := v.restInfo(r)
		writeJSON(w, http.StatusOK, info)
		return err
	}))
	routes.HandleFunc("GET /proxy/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, m.cluster.ProxyURL()+r.URL.RequestURI(), http.StatusFound)
	})
}

// serve admits a person by their token, and writes errors as YARN does.
func (m *Manager) serve(handle func(*visit, http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var v *visit
		who, err := m.checkBearer(r)
		if err == nil {
			v, err = m.begin(r.Context(), who)
		}
		if r.Body = http.MaxBytesReader(w, r.Body, 4*events.MaxCallBytes); err == nil {
			err = handle(v, w, r)
		}
		if err != nil {
			writeException(w, err)
		}
	})
}

func writeException(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if _, classed := errors.AsType[*rpc.Error](err); !classed {
		status = transport.Status(err)
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Weft"`)
	}
	thrown, _ := errors.AsType[*rpc.Error](exception(err, yarn.AppNotFound))
	writeJSON(w, status, object{"RemoteException": object{"exception": lastName(string(thrown.Class)), "javaClassName": thrown.Class, "message": thrown.Message}})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

func readJSON(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return events.Refuse(events.Malformed, "the body is not the JSON that this takes: %v", err)
	}
	return nil
}

func (v *visit) findNamed(name string) (yarn.Attempt, *state.App, error) {
	id, err := yarn.ParseApp(name)
	if err != nil {
		return id, nil, err
	}
	_, app, err := v.find(id.AppID())
	return id, app, err
}

func onApp(answer func(*visit, *http.Request, yarn.Attempt, *state.App) (any, error)) func(*visit, *http.Request) (any, error) {
	return func(v *visit, r *http.Request) (any, error) {
		id, app, err := v.findNamed(r.PathValue("app"))
		if err != nil {
			return nil, err
		}
		return answer(v, r, id, app)
	}
}

// values gathers a parameter that may be repeated, or hold several between commas.
func values(r *http.Request, names ...string) (all []string) {
	for _, name := range names {
		for _, text := range r.URL.Query()[name] {
			all = append(all, strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ' ' })...)
		}
	}
	return all
}

// enums reads names that are written without their prefix, in any letter case.
func enums[E ~int32](numbers map[string]int32, prefix string, names []string) (all []E, err error) {
	for _, name := range names {
		number, known := numbers[prefix+strings.ToUpper(name)]
		if !known {
			return nil, events.Refuse(events.Invalid, "%.64q is not one of the values that this takes", name)
		}
		all = append(all, E(number))
	}
	return all, nil
}
