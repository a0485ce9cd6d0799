package resourcemanager

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/mapreduce"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
)

const (
	// maxUnacknowledged is how many notices may pile up before a commit is spent on acknowledging them.
	maxUnacknowledged = 4096
	asksPerUpdate     = 1000
	releasesPerUpdate = 20_000
	labelSetting      = "label"
)

// session is a master's asks as it knows them, from its registration with this
// controller on. It sends only the rows that change, and all of them again if it
// is told to register, so nothing here needs to be durable.
//
// A response id is the number of the last notice that the response had. The next
// call acknowledges it, and a repeated call is simply answered again.
type session struct {
	*Manager
	attempt  yarn.Attempt
	user     string
	settings map[string]string

	mu               sync.Mutex
	announced        events.Announcement
	tables           tables
	last             events.Notices // of the last response
	heard, committed uint64         // what the master has acknowledged, and what the cluster knows that it has
	spent            []int64        // tables that want nothing, and may be dropped once the last response is heard
	nodes            map[string]pb.NodeState
	nodesChecked     time.Time
}

func newSession(m *Manager, view *state.State, attempt yarn.Attempt, announced events.Announcement) *session {
	app := view.Apps.Get(attempt.App)
	return &session{
		Manager: m, attempt: attempt, user: app.User, settings: app.Job.Guest.Settings, announced: announced,
		tables: tables{}, committed: app.Acked, nodes: nodesUsed(view, attempt.App),
	}
}

func responseID(notice uint64) *int32 { return new(int32(notice & math.MaxInt32)) }

// noticeOf undoes responseID, for a notice that is no later than latest.
func noticeOf(id int32, latest uint64) (notice uint64, valid bool) {
	if back := (latest - uint64(id)) & math.MaxInt32; id >= 0 && back <= latest {
		return latest - back, true
	}
	return 0, false
}

// allocate fails with an *rpc.Error if the session is still good, and otherwise with a refusal.
func (s *session) allocate(ctx context.Context, request *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.acknowledge(request.GetResponseId()); err != nil {
		// It is not out of step if it has been with another controller meanwhile.
		return nil, cmp.Or(s.cluster.Call(ctx, s.attempt.Master(), &events.Poll{Ping: true, Session: s.announced.Session}, nil), err)
	}
	changed, err := s.tables.amended(request.Asks)
	if err != nil {
		return nil, err
	}
	update, err := s.update(request, changed)
	if err != nil {
		return nil, err
	}
	notices, err := s.send(ctx, update)
	if err != nil {
		return nil, classify(err)
	}
	if maps.Copy(s.tables, changed); update.Announce != nil {
		s.announced = *update.Announce
	}
	for id, t := range changed {
		if t.rows[anywhere].count == 0 {
			s.spent = append(s.spent, id)
		}
	}
	response, err := s.respond(ctx, &notices, request)
	if err == nil {
		s.last = notices
	}
	return response, err
}

// acknowledge counts down the tables by the grants that the master now knows of.
func (s *session) acknowledge(id int32) error {
	heard, valid := noticeOf(id, s.last.Last)
	if !valid || heard < s.heard {
		return yarn.InvalidMasterRequest.Errorf("response id %d is out of step; the last was %d", id, *responseID(s.last.Last))
	}
	if s.heard = heard; heard < s.last.Last {
		return nil
	}
	view := s.cluster.View()
	for _, run := range s.last.Grants {
		t := s.tables[run.Ask]
		if t == nil {
			continue
		}
		for _, index := range run.Nodes {
			if len(t.rows) <= 1 {
				t.granted()
				continue
			}
			node := view.Node(view.NodeNamed(s.last.NodeNames[index]))
			t.granted(slices.Compact([]string{hostOf(&node), events.Host(node.Name), node.Agent.Rack})...)
		}
		s.spent = append(s.spent, run.Ask)
	}
	if !s.last.More { // or a grant of one may yet come
		for _, id := range s.spent {
			if t := s.tables[id]; t != nil && t.rows[anywhere].count == 0 {
				delete(s.tables, id)
			}
		}
		s.spent = nil
	}
	s.last.Grants = nil
	return nil
}

func (s *session) update(request *pb.AllocateRequest, changed tables) (*events.Update, error) {
	update := &events.Update{Session: s.announced.Session, Ack: s.heard}
	switch {
	case len(request.SchedulingRequests) > 0:
		return nil, yarn.Exception.Errorf(noConstraints)
	case len(s.tables) > events.MaxKeptAsks:
		return nil, yarn.InvalidAsk.Errorf("an application can have %d requests", events.MaxKeptAsks)
	case slices.Contains(request.Blacklist.GetAdditions(), anywhere):
		return nil, yarn.InvalidBlacklist.Errorf("%s cannot be blacklisted", anywhere)
	}
	places := s.hosts.in(s.cluster.View())
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		ask := events.Ask{ID: id, Request: changed[id].request(places, s.settings[labelSetting])}
		mapreduce.Complete(ask.Resources, changed[id].priority, s.settings)
		update.Asks = append(update.Asks, ask)
	}
	// The core serves the older of two equal requests first.
	slices.SortStableFunc(update.Asks, func(a, b events.Ask) int { return cmp.Compare(changed[a.ID].requestID, changed[b.ID].requestID) })
	update.Avoid, update.Allow = places.possible(request.Blacklist.GetAdditions()...), places.possible(request.Blacklist.GetRemovals()...)
	for _, id := range request.Releases {
		if yarn.AttemptOf(id.Attempt) != s.attempt {
			return nil, yarn.InvalidRelease.Errorf("container %d was not granted to %s", id.GetId(), s.attempt.Name())
		}
		update.Release = append(update.Release, yarn.ContainerOf(id))
	}
	said := s.announced
	said.URL = cmp.Or(request.GetTrackingUrl(), said.URL)
	if progress := request.GetProgress(); progress >= 0 { // which NaN is not
		said.Progress = int(min(progress, 1) * 100)
	}
	if said != s.announced {
		update.Announce = &said
	}
	return update, nil
}

// send commits only if there is something to commit. The answer to an ask has its grants.
func (s *session) send(ctx context.Context, update *events.Update) (notices events.Notices, err error) {
	master := s.attempt.Master()
	if len(update.Asks)+len(update.Release)+len(update.Avoid)+len(update.Allow) == 0 && update.Announce == nil && s.heard < s.committed+maxUnacknowledged {
		err = s.cluster.Call(ctx, master, &events.Poll{After: s.heard, Session: update.Session}, &notices)
		return notices, err
	}
	asks, releases := update.Asks, update.Release
	for first := true; err == nil && (first || len(asks)+len(releases) > 0); first = false {
		part := *update
		part.Asks, part.Release = asks[:min(len(asks), asksPerUpdate)], releases[:min(len(releases), releasesPerUpdate)]
		asks, releases, notices = asks[len(part.Asks):], releases[len(part.Release):], events.Notices{}
		if err = s.cluster.Call(ctx, master, &part, &notices); err != nil && !first {
			err = events.Refuse(events.Internal, "only a part of a very large call was applied: %v", err)
		}
	}
	if err == nil {
		s.committed = s.heard
	}
	return notices, err
}

// classify names the part of a call that the cluster refused, if it was for what the call held.
func classify(err error) error {
	refusal, ok := errors.AsType[*events.Refusal](err)
	if !ok {
		return err
	}
	message := refusal.Message
	if strings.HasPrefix(message, "ask ") { // the master has never seen that id
		_, message, _ = strings.Cut(message, ": ")
	}
	switch {
	case refusal.Topic == events.AboutLabel:
		return yarn.InvalidLabel.Errorf("%s", message)
	case refusal.Topic == events.AboutContainer:
		return yarn.InvalidRelease.Errorf("%s", message)
	case refusal.Code == events.Invalid, refusal.Code == events.TooLarge:
		return yarn.InvalidAsk.Errorf("%s", message)
	}
	return err
}
