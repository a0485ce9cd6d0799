package resourcemanager

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/mapreduce"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
)

const notAvailable = "N/A"

// native describes the applications that did not come through this package.
var native = &events.Guest{Type: "WEFT"}

func (v *visit) find(id *pb.ApplicationId) (events.AppID, *state.App, error) {
	named := yarn.AppOf(id)
	if named.App == 0 || named.Cluster != v.view.Created {
		return 0, nil, events.Refuse(events.NotFound, "%s is not of this cluster", named.AppName())
	}
	return v.view.FindApp(v.caller, named.App)
}

func stateOf(app *state.App) pb.ApplicationState {
	// MapReduce's client takes any job that is FINISHED for a success, unless a history server says otherwise.
	if app.State == events.AppSucceeded || app.Master != nil && app.Master.Finished && cmp.Or(app.Job.Guest, native).Type != mapreduce.Type {
		return pb.ApplicationState_FINISHED
	}
	switch {
	case app.State == events.AppFailed:
		return pb.ApplicationState_FAILED
	case app.State == events.AppKilled:
		return pb.ApplicationState_KILLED
	case app.Master != nil, app.Job.Guest == nil && app.State == events.AppRunning:
		return pb.ApplicationState_RUNNING
	}
	return pb.ApplicationState_ACCEPTED
}

var finalStatuses = map[events.AppState]pb.FinalStatus{
	events.AppSucceeded: pb.FinalStatus_APP_SUCCEEDED, events.AppFailed: pb.FinalStatus_APP_FAILED, events.AppKilled: pb.FinalStatus_APP_KILLED,
}

func (v *visit) report(id events.AppID, app *state.App) *pb.ApplicationReport {
	attempt, guest := v.attemptOf(id, app.Attempt), cmp.Or(app.Job.Guest, native)
	master := cmp.Or(app.Master, &events.Announcement{Host: notAvailable, Port: -1})
	const lifetime = 1
	used, none := yarn.Resource(v.view.Config.Catalog.Name(app.Used)), yarn.Resource(nil)
	r := &pb.ApplicationReport{
		Id: attempt.AppID(), Attempt: attempt.ID(), User: &app.User, Queue: &app.Queue, Name: &app.Job.Name, Type: &guest.Type, Tags: guest.Tags,
		Host: &master.Host, Port: new(int32(master.Port)), State: stateOf(app).Enum(), Status: finalStatuses[app.State].Enum(), Diagnostics: &app.Message,
		Submitted: new(int64(app.Submitted)), Started: new(int64(app.Submitted)), Launched: new(int64(app.Started)), Finished: new(int64(app.Finished)),
		TrackingUrl: new(v.cluster.ProxyURL() + proxyPath(attempt) + "/"), OriginalTrackingUrl: new(cmp.Or(master.URL, notAvailable)),
		Progress: new(float32(master.Progress) / 100), Unmanaged: new(app.Job.Kind == events.Unmanaged), Priority: priority(app.Priority),
		Label:    new(guest.Settings[labelSetting]),
		Usage:    &pb.Usage{Containers: new(int32(app.Tasks.Live)), Used: used, Needed: used, Reserved: none},
		Timeouts: []*pb.NamedTimeout{{Kind: new(int32(lifetime)), Timeout: &pb.Timeout{Kind: new(int32(lifetime)), Expiry: new("UNLIMITED"), Remaining: new(int64(-1))}}},
	}
	if len(app.Job.Stages) > 0 {
		r.MasterLabel = &app.Job.Stages[0].Label
	}
	switch {
	case app.State.Final():
		if *r.Progress = 1; master.Finished && master.URL != "" { // its history server
			r.TrackingUrl = &master.URL
		}
	case app.Job.Kind == events.PlainJob:
		*r.Progress = float32(app.Tasks.Succeeded) / float32(app.Tasks.Total)
	case app.Job.Kind == events.Unmanaged && guest != native && app.User == v.caller.Name:
		r.MasterToken = yarn.MasterToken(attempt, v.cluster.Password(attempt.Master()))
	}
	return r
}

func (v *visit) application(request *pb.AboutApplication) (*pb.ApplicationResponse, error) {
	id, app, err := v.find(request.Id)
	if err != nil {
		return nil, err
	}
	return &pb.ApplicationResponse{Report: v.report(id, app)}, nil
}

func (v *visit) applications(request *pb.ApplicationsRequest) (*pb.ApplicationsResponse, error) {
	return &pb.ApplicationsResponse{Reports: v.reports(request, func(*state.App) bool { return true })}, nil
}

// reports lists the latest first.
func (v *visit) reports(filter *pb.ApplicationsRequest, also func(*state.App) bool) (reports []*pb.ApplicationReport) {
	var ids []events.AppID
	for id, app := range v.view.Apps.All() {
		if id <= yarn.MaxApp && v.passes(filter, app) && also(app) {
			ids = append(ids, id)
		}
	}
	for _, id := range slices.Backward(ids) {
		if filter.Limit != nil && int64(len(reports)) >= *filter.Limit {
			break
		}
		reports = append(reports, v.report(id, v.view.Apps.Get(id)))
	}
	return reports
}

func (v *visit) passes(filter *pb.ApplicationsRequest, app *state.App) bool {
	const ownScope = 2
	guest := cmp.Or(app.Job.Guest, native)
	among := func(wanted []string, values ...string) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, func(want string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(want, value) })
		})
	}
	within := func(moment events.WallTime, from int64, until *int64) bool {
		return int64(moment) >= from && (until == nil || int64(moment) <= *until)
	}
	return among(filter.Types, guest.Type) && among(filter.Tags, guest.Tags...) && (len(filter.Users) == 0 || slices.Contains(filter.Users, app.User)) &&
		among(filter.Queues, app.Queue, rootQueue+"."+app.Queue, lastName(app.Queue)) &&
		(len(filter.States) == 0 || slices.Contains(filter.States, stateOf(app))) && (filter.Name == nil || *filter.Name == app.Job.Name) &&
		within(app.Submitted, filter.GetStartedFrom(), filter.StartedUntil) && within(app.Finished, filter.GetFinishedFrom(), filter.FinishedUntil) &&
		(filter.GetScope() != ownScope || app.User == v.caller.Name)
}
