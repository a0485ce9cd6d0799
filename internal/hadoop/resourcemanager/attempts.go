package resourcemanager

import (
	"cmp"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
)

// masters returns the container of each attempt that has had one, while they are kept.
func (v *visit) masters(app *state.App) (ids []events.ContainerID) {
	if app.Job.Kind == events.Managed {
		request := v.view.Requests.Get(app.Stages)
		for _, list := range []state.List{request.Ended, request.Live} {
			for id := range v.view.Walk(list, state.ByRequest) {
				ids = append(ids, id)
			}
		}
	}
	// The oldest may have been dropped, and the latest attempt may still wait for its own.
	had := app.Attempt
	if app.Job.Kind == events.Managed && !app.State.Final() && v.view.Requests.Get(app.Stages).Live.Len == 0 {
		had--
	}
	return slices.Concat(make([]events.ContainerID, max(had-len(ids), 0)), ids, make([]events.ContainerID, app.Attempt-had))
}

var attemptStates = map[pb.ApplicationState]pb.AttemptState{
	pb.ApplicationState_ACCEPTED: pb.AttemptState_ATTEMPT_LAUNCHED, pb.ApplicationState_RUNNING: pb.AttemptState_ATTEMPT_RUNNING,
	pb.ApplicationState_FINISHED: pb.AttemptState_ATTEMPT_FINISHED, pb.ApplicationState_FAILED: pb.AttemptState_ATTEMPT_FAILED,
	pb.ApplicationState_KILLED: pb.AttemptState_ATTEMPT_KILLED,
}

func (v *visit) attempts(request *pb.AboutApplication) (*pb.AttemptsResponse, error) {
	id, app, err := v.find(request.Id)
	if err != nil {
		return nil, err
	}
	response, whole := new(pb.AttemptsResponse), v.report(id, app)
	for i, master := range v.masters(app) {
		attempt := v.attemptOf(id, i+1)
		r := &pb.AttemptReport{
			Id: attempt.ID(), State: pb.AttemptState_ATTEMPT_FAILED.Enum(), Host: new(notAvailable), Port: new(int32(-1)), Diagnostics: new(""),
			TrackingUrl: whole.TrackingUrl, OriginalTrackingUrl: whole.OriginalTrackingUrl, Started: whole.Started, Finished: whole.Finished,
		}
		if c := v.view.Containers.Get(master); c != nil {
			r.Master, r.Started, r.Finished = attempt.ContainerID(master), new(int64(c.Granted)), new(int64(c.Ended))
			r.Diagnostics = v.containerReport(attempt, master).Diagnostics
		}
		if attempt.Number == app.Attempt {
			r.State, r.Host, r.Port, r.Diagnostics = attemptStates[whole.GetState()].Enum(), whole.Host, whole.Port, whole.Diagnostics
			if master == 0 && app.Job.Kind == events.Managed && !app.State.Final() {
				r.State = pb.AttemptState_ATTEMPT_SCHEDULED.Enum()
			}
		}
		response.Reports = append(response.Reports, r)
	}
	return response, nil
}

func (v *visit) attempt(request *pb.AboutAttempt) (*pb.AttemptResponse, error) {
	all, err := v.attempts(&pb.AboutApplication{Id: request.Id.GetApplication()})
	if err != nil {
		return nil, err
	}
	if number := int(request.Id.GetAttempt()); number >= 1 && number <= len(all.Reports) {
		return &pb.AttemptResponse{Report: all.Reports[number-1]}, nil
	}
	return nil, yarn.AttemptNotFound.Errorf("there is no %s", yarn.AttemptOf(request.Id).Name())
}

// containers lists an attempt's live ones.
func (v *visit) containers(request *pb.AboutAttempt) (*pb.ContainersResponse, error) {
	if _, err := v.attempt(request); err != nil {
		return nil, err
	}
	attempt, response := yarn.AttemptOf(request.Id), new(pb.ContainersResponse)
	if attempt.Number != v.view.Apps.Get(attempt.App).Attempt {
		return response, nil
	}
	for _, id := range v.view.RequestsOf(attempt.App) {
		for container := range v.view.Walk(v.view.Requests.Get(id).Live, state.ByRequest) {
			response.Reports = append(response.Reports, v.containerReport(attempt, container))
		}
	}
	slices.SortFunc(response.Reports, func(a, b *pb.ContainerReport) int { return cmp.Compare(a.Id.GetId(), b.Id.GetId()) })
	return response, nil
}

func (v *visit) container(request *pb.AboutContainer) (*pb.ContainerResponse, error) {
	attempt, id := yarn.AttemptOf(request.Id.GetAttempt()), yarn.ContainerOf(request.Id)
	if _, _, err := v.find(attempt.AppID()); err != nil {
		return nil, err
	}
	if c := v.view.Containers.Get(id); c == nil || v.view.Requests.Get(c.Request).App != attempt.App {
		return nil, yarn.ContainerNotFound.Errorf("there is no %s, or it is no longer kept", attempt.ContainerName(id))
	}
	return &pb.ContainerResponse{Report: v.containerReport(attempt, id)}, nil
}

func (v *visit) containerReport(attempt yarn.Attempt, id events.ContainerID) *pb.ContainerReport {
	const guaranteed = 1
	c := v.view.Containers.Get(id)
	request, node := v.view.Requests.Get(c.Request), nodeID(new(v.view.Node(c.Node)))
	r := &pb.ContainerReport{
		Id: attempt.ContainerID(id), Size: yarn.Resource(v.view.Config.Catalog.Name(request.Shape.Size)), Node: node, NodeHttpAddress: new(addressOf(node)),
		Priority: priority(0), Created: new(int64(c.Granted)), Finished: new(int64(c.Ended)), State: pb.ContainerState_C_RUNNING.Enum(),
		Diagnostics: new(""), ExitStatus: new(int32(yarn.NoExitStatus)), LogUrl: new(notAvailable), ExecutionType: new(int32(guaranteed)),
	}
	if !request.IsStage() {
		r.Priority = priority(reversed(request.Shape.Priority))
	}
	if c.Phase == events.Ended {
		end := attempt.Ending(id, c.Cause, int(c.ExitCode))
		r.State, r.Diagnostics, r.ExitStatus = end.State, end.Diagnostics, end.ExitStatus
	}
	return r
}
