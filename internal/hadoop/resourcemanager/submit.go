package resourcemanager

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/mapreduce"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
)

const defaultAttempts = 2

func (v *visit) newApplication(*pb.Empty) (*pb.NewApplication, error) {
	if v.view.LastApp >= yarn.MaxApp || v.view.LastContainer >= yarn.MaxContainer {
		return nil, errors.New("the cluster's ids have outgrown Hadoop's")
	}
	var receipt events.Receipt
	err := v.call(&events.ReserveApp{}, &receipt)
	return &pb.NewApplication{Id: v.attemptOf(receipt.App, 0).AppID(), Maximum: maximum(v.view, "")}, err
}

func (v *visit) attemptOf(app events.AppID, number int) yarn.Attempt {
	return yarn.Attempt{Cluster: v.view.Created, App: app, Number: number}
}

func (v *visit) submitApplication(request *pb.SubmitRequest) (*pb.Empty, error) {
	id := yarn.AppOf(request.Submission.GetId())
	if id.App == 0 || id.Cluster != v.view.Created {
		return nil, events.Refuse(events.Invalid, "%s is not an id that this cluster has given out", id.AppName())
	}
	job, err := v.job(id, request.Submission)
	if err == nil {
		err = v.call(&events.Submit{ID: id.App, Job: job}, nil)
	}
	return &pb.Empty{}, classify(err)
}

func (v *visit) job(id yarn.Attempt, s *pb.Submission) (job events.Job, err error) {
	job = events.Job{
		Name: events.OneLine(s.GetName()), Kind: events.Unmanaged, Queue: s.GetQueue(), Priority: int(s.Priority.GetPriority()),
		Guest: &events.Guest{Type: cmp.Or(s.GetType(), "YARN"), Settings: map[string]string{}},
	}
	job.Name = strings.ToValidUTF8(job.Name[:min(len(job.Name), events.MaxName)], "")
	if job.Queue == events.DefaultQueue { // which clients send when none is named
		job.Queue = ""
	}
	for _, tag := range s.Tags {
		job.Guest.Tags = append(job.Guest.Tags, strings.ToLower(tag))
	}
	if s.GetLabel() != "" {
		job.Guest.Settings[labelSetting] = s.GetLabel()
	}
	switch {
	case s.Reservation != nil:
		return job, yarn.Exception.Errorf("Weft has no reservation system; give the queue a guarantee")
	case slices.ContainsFunc(s.Lifetimes, func(l *pb.Lifetime) bool { return l.GetSeconds() > 0 }):
		return job, yarn.Exception.Errorf("Weft does not limit the lifetime of a Hadoop application")
	case s.GetUnmanaged():
		return job, nil
	case len(s.Context.GetCommand()) == 0:
		return job, yarn.Exception.Errorf("the application's master has no command")
	}
	master := events.Stage{Retries: defaultAttempts - 1, Forgive: time.Duration(min(max(s.GetFailureWindow(), 0), 1<<34)) * time.Millisecond}
	if s.GetMaxAttempts() > 0 {
		master.Retries = min(int(s.GetMaxAttempts())-1, events.MaxRetries)
	}
	if master.Request, err = v.masterRequest(s); err != nil {
		return job, err
	}
	if err := mapreduce.ApplyProfiles(v.view.Config, s.Context, &master.Request, job.Guest.Settings); err != nil {
		return job, yarn.InvalidAsk.Errorf("%v", err)
	}
	job.Kind, job.Stages = events.Managed, []events.Stage{master}
	job.Guest.Launch, err = launchOf(id, s.Context)
	return job, err
}

func (v *visit) masterRequest(s *pb.Submission) (events.Request, error) {
	rows := s.MasterAsks
	if len(rows) == 0 && s.Size != nil {
		rows = []*pb.Ask{{Location: new(anywhere), Size: s.Size}}
	}
	totals := slices.DeleteFunc(slices.Clone(rows), func(ask *pb.Ask) bool { return ask.GetLocation() != anywhere })
	if len(totals) != 1 {
		return events.Request{}, yarn.InvalidAsk.Errorf("a master needs a size, or asks of which exactly one is for %s", anywhere)
	}
	for _, ask := range rows {
		ask.Size, ask.Count, ask.Priority, ask.RequestId = totals[0].Size, new(int32(1)), nil, nil
	}
	changed, err := tables{}.amended(rows)
	for _, t := range changed { // there is one
		if request := t.request(v.hosts.in(v.view), s.GetLabel()); request.Count == 1 {
			request.Priority = 0
			return request, nil
		}
	}
	return events.Request{}, cmp.Or(err, error(yarn.InvalidAsk.Errorf("the master's asks allow no place")))
}

// launchOf takes out the submitter's token, which clients send along, and which
// a master would pass to all that it starts.
func launchOf(id yarn.Attempt, context *pb.LaunchContext) ([]byte, error) {
	held, err := credentials.Parse(context.Tokens)
	if err != nil {
		return nil, yarn.Exception.Errorf("the master's credentials: %v", err)
	}
	held.Remove(yarn.UserTokenKind)
	context.Tokens = held.Bytes()
	context.Environment = append(context.Environment, &pb.Pair{Key: new("APPLICATION_WEB_PROXY_BASE"), Value: new(proxyPath(id))})
	context.ProtoReflect().SetUnknown(nil)
	return proto.Marshal(context)
}

func (v *visit) kill(request *pb.AboutApplication) (*pb.KillResponse, error) {
	id, _, err := v.find(request.Id)
	if err == nil {
		err = v.call(&events.Kill{App: id}, nil)
	}
	return &pb.KillResponse{Completed: new(true)}, err
}

func (v *visit) move(request *pb.MoveRequest) (*pb.Empty, error) {
	id, _, err := v.find(request.Id)
	if err == nil {
		err = v.call(&events.Move{App: id, Queue: request.GetQueue()}, nil)
	}
	return &pb.Empty{}, err
}

func (v *visit) prioritize(request *pb.PriorityRequest) (*pb.PriorityResponse, error) {
	id, _, err := v.find(request.Id)
	if err == nil {
		err = v.call(&events.Move{App: id, Priority: new(int(request.Priority.GetPriority()))}, nil)
	}
	return &pb.PriorityResponse{Priority: request.Priority}, err
}
