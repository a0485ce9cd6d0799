package resourcemanager

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
)

func appJSON(r *pb.ApplicationReport) object {
	return object{
		"id": yarn.AppOf(r.Id).AppName(), "clusterId": r.Id.GetClusterTimestamp(), "user": r.User, "name": r.Name, "queue": r.Queue,
		"state": r.State.String(), "finalStatus": strings.TrimPrefix(r.Status.String(), "APP_"), "progress": 100 * r.GetProgress(),
		"trackingUI": map[bool]string{false: "ApplicationMaster", true: "History"}[r.GetFinished() != 0], "trackingUrl": r.TrackingUrl,
		"diagnostics": r.Diagnostics, "applicationType": r.Type, "applicationTags": strings.Join(r.Tags, ","), "priority": r.Priority.Priority,
		"startedTime": r.Started, "launchTime": r.Launched, "finishedTime": r.Finished, "elapsedTime": cmp.Or(r.GetFinished(), time.Now().UnixMilli()) - r.GetStarted(),
		"amRPCAddress": addressOf(&pb.NodeId{Host: r.Host, Port: r.Port}), "unmanagedApplication": r.Unmanaged,
		"allocatedMB": r.Usage.Used.Memory, "allocatedVCores": r.Usage.Used.VirtualCores, "runningContainers": r.Usage.Containers,
		"appNodeLabelExpression": r.GetLabel(), "amNodeLabelExpression": r.GetMasterLabel(),
	}
}

func (v *visit) restApp(_ *http.Request, id yarn.Attempt, app *state.App) (any, error) {
	return object{"app": appJSON(v.report(id.App, app))}, nil
}

func appFilter(r *http.Request) (*pb.ApplicationsRequest, error) {
	states, err := enums[pb.ApplicationState](pb.ApplicationState_value, "", values(r, "state", "states"))
	filter := &pb.ApplicationsRequest{States: states, Users: values(r, "user"), Queues: values(r, "queue"), Types: values(r, "applicationTypes"), Tags: values(r, "applicationTags")}
	if name := r.URL.Query().Get("name"); name != "" {
		filter.Name = &name
	}
	for name, into := range map[string]**int64{
		"limit": &filter.Limit, "startedTimeBegin": &filter.StartedFrom, "startedTimeEnd": &filter.StartedUntil,
		"finishedTimeBegin": &filter.FinishedFrom, "finishedTimeEnd": &filter.FinishedUntil,
	} {
		if text := r.URL.Query().Get(name); text != "" {
			number, bad := strconv.ParseInt(text, 10, 64)
			if *into = &number; bad != nil || number < 0 {
				err = events.Refuse(events.Invalid, "%s is %.64q; it must be a number that is not negative", name, text)
			}
		}
	}
	return filter, err
}

func (v *visit) restApps(r *http.Request) (any, error) {
	filter, err := appFilter(r)
	statuses, bad := enums[pb.FinalStatus](pb.FinalStatus_value, "APP_", values(r, "finalStatus"))
	if err := errors.Join(err, bad); err != nil {
		return nil, err
	}
	var apps []object
	for _, report := range v.reports(filter, func(app *state.App) bool {
		return statuses == nil || slices.Contains(statuses, finalStatuses[app.State])
	}) {
		apps = append(apps, appJSON(report))
	}
	if apps == nil {
		return object{"apps": object{}}, nil
	}
	return object{"apps": object{"app": apps}}, nil
}

func (v *visit) restStatistics(r *http.Request) (any, error) {
	filter, err := appFilter(r)
	if filter.States == nil {
		for s := pb.ApplicationState_NEW; s <= pb.ApplicationState_KILLED; s++ {
			filter.States = append(filter.States, s)
		}
	}
	counts := map[pb.ApplicationState]int{}
	for _, app := range v.view.Apps.All() {
		if v.passes(filter, app) {
			counts[stateOf(app)]++
		}
	}
	var items []object
	for _, s := range filter.States {
		items = append(items, object{"state": s.String(), "type": cmp.Or(strings.ToLower(strings.Join(filter.Types, ",")), "*"), "count": counts[s]})
	}
	return object{"appStatInfo": object{"statItem": items}}, err
}

func (v *visit) restAttempts(_ *http.Request, id yarn.Attempt, _ *state.App) (any, error) {
	all, err := v.attempts(&pb.AboutApplication{Id: id.AppID()})
	var attempts []object
	for _, r := range all.GetReports() {
		attempt := yarn.AttemptOf(r.Id)
		item := object{
			"id": attempt.Number, "appAttemptId": attempt.Name(), "startTime": r.Started, "finishedTime": r.Finished,
			"appAttemptState": strings.TrimPrefix(r.State.String(), "ATTEMPT_"), "containerId": "", "nodeId": "",
		}
		if master := yarn.ContainerOf(r.Master); master != 0 {
			item["containerId"], item["nodeId"] = attempt.ContainerName(master), addressOf(v.containerReport(attempt, master).Node)
		}
		attempts = append(attempts, item)
	}
	return object{"appAttempts": object{"appAttempt": attempts}}, err
}

func (v *visit) restState(_ *http.Request, _ yarn.Attempt, app *state.App) (any, error) {
	return object{"state": stateOf(app).String()}, nil
}

func (v *visit) restKill(r *http.Request, id yarn.Attempt, app *state.App) (any, error) {
	var wanted struct{ State string }
	if err := readJSON(r, &wanted); err != nil {
		return nil, err
	}
	if !strings.EqualFold(wanted.State, "KILLED") {
		return nil, events.Refuse(events.Invalid, "the only state that can be set is KILLED, not %.64q", wanted.State)
	}
	if err := v.call(&events.Kill{App: id.App}, nil); err != nil {
		return nil, err
	}
	if view, err := v.cluster.Current(v.ctx); err == nil {
		app = cmp.Or(view.Apps.Get(id.App), app)
	}
	return v.restState(r, id, app)
}

func (v *visit) restQueue(r *http.Request, id yarn.Attempt, app *state.App) (any, error) {
	if r.Method != http.MethodPut {
		return object{"queue": app.Queue}, nil
	}
	var wanted struct{ Queue string }
	if err := readJSON(r, &wanted); err != nil {
		return nil, err
	}
	return object{"queue": wanted.Queue}, v.call(&events.Move{App: id.App, Queue: wanted.Queue}, nil)
}

func (v *visit) restPriority(r *http.Request, id yarn.Attempt, app *state.App) (any, error) {
	if r.Method != http.MethodPut {
		return object{"priority": app.Priority}, nil
	}
	var wanted struct{ Priority loose[int] }
	if err := readJSON(r, &wanted); err != nil {
		return nil, err
	}
	return object{"priority": wanted.Priority.value}, v.call(&events.Move{App: id.App, Priority: &wanted.Priority.value}, nil)
}
