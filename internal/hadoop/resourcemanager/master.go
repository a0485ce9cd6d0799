package resourcemanager

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/mapreduce"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
)

const noConstraints = "Weft has no placement constraints or scheduling requests; use resource requests"

// masterApp returns a master's application as it is now, ended or not.
func (m *Manager) masterApp(ctx context.Context, attempt yarn.Attempt) (*state.State, *state.App, error) {
	view, err := m.cluster.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	_, app, err := view.MasterApp(attempt.Master(), attempt.App)
	if err == nil && app.Job.Guest == nil {
		err = events.Refuse(events.NotFound, "application %d was not submitted through Hadoop's protocol", attempt.App)
	}
	return view, app, err
}

// register may be repeated: that is how a master moves to another controller.
func (m *Manager) register(ctx context.Context, attempt yarn.Attempt, request *pb.RegisterRequest) (*pb.RegisterResponse, error) {
	if len(request.PlacementConstraints) > 0 {
		return nil, yarn.Exception.Errorf(noConstraints)
	}
	view, app, err := m.masterApp(ctx, attempt)
	if err != nil {
		return nil, err
	}
	s := newSession(m, view, attempt, events.Announcement{
		Session: transport.RandomID(), Host: request.GetHost(), Port: int(request.GetPort()), URL: request.GetTrackingUrl(),
	})
	if err := m.cluster.Call(ctx, attempt.Master(), &events.Update{Announce: new(s.announced)}, nil); err != nil {
		return nil, err
	}
	m.sessions.Store(attempt, s)
	const memory, cores = 0, 1
	return &pb.RegisterResponse{
		Maximum: maximum(view, app.Queue), Queue: &app.Queue, ScheduledKinds: []int32{memory, cores}, Profiles: profiles(view), Types: types(view),
	}, nil
}

func (m *Manager) allocate(ctx context.Context, attempt yarn.Attempt, request *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	if s, found := m.sessions.Load(attempt); found {
		response, err := s.(*session).allocate(ctx, request)
		if _, refused := errors.AsType[*events.Refusal](err); !refused {
			return response, err
		}
		// The master has moved, or what the leader has may differ from the session.
		if m.sessions.CompareAndDelete(attempt, s); !errors.Is(err, events.Conflict) && !errors.Is(err, events.Stale) {
			return nil, err
		}
	}
	_, app, err := m.masterApp(ctx, attempt)
	switch {
	case err != nil:
		return nil, err
	case app.Master != nil && app.Master.Finished: // it may call for a while yet
		return &pb.AllocateResponse{ResponseId: request.ResponseId}, nil
	}
	// What it has heard must not be told again once it has registered and counts from zero.
	heard, _ := noticeOf(request.GetResponseId(), app.LastNotice)
	if err := m.cluster.Call(ctx, attempt.Master(), &events.Update{Ack: heard}, nil); err != nil {
		return nil, err
	}
	return nil, yarn.NotRegistered.Errorf("%s is not registered with this controller", attempt.Name())
}

func (m *Manager) finish(ctx context.Context, attempt yarn.Attempt, request *pb.FinishRequest) (*pb.FinishResponse, error) {
	_, app, err := m.masterApp(ctx, attempt)
	switch {
	case err != nil:
		return nil, err
	case app.State.Final():
		return &pb.FinishResponse{Unregistered: new(true)}, nil
	case app.Master == nil:
		return nil, yarn.NotRegistered.Errorf("%s has not registered", attempt.Name())
	}
	last := *app.Master
	last.URL, last.Progress = request.GetTrackingUrl(), 100
	if app.Job.Guest.Type == mapreduce.Type && strings.Contains(last.URL, "//"+mapreduce.NoHistoryHost+":") {
		last.URL = ""
	}
	status := request.GetStatus()
	finish := &events.Finish{
		Failed: status != pb.FinalStatus_APP_SUCCEEDED && status != pb.FinalStatus_APP_ENDED, Killed: status == pb.FinalStatus_APP_KILLED,
		Message: events.OneLine(strings.TrimSpace(request.GetDiagnostics())),
	}
	err = m.cluster.Call(ctx, attempt.Master(), &events.Update{Announce: &last}, nil)
	if errors.Is(err, events.Invalid) || errors.Is(err, events.TooLarge) { // a bad link must not lose the result
		err = nil
	}
	return &pb.FinishResponse{Unregistered: new(true)}, cmp.Or(err, m.cluster.Call(ctx, attempt.Master(), finish, nil))
}
