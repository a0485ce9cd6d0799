package fsm_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/internal/yamlfile"
	"github.com/weft/weft/resources"
)

// run does one command of a transcript.
func (s *step) run(command string) error {
	app := events.AppID(s.number("app", 0))
	switch command {
	case "configure":
		var config events.Config
		if err := yamlfile.Read(strings.NewReader(s.input), &config); err != nil {
			return events.Refuse(events.Invalid, "%v", err)
		}
		return s.send(&events.Configure{Config: config}, nil)
	case "add-labels":
		labels := events.Map[events.LabelConfig]{}
		for _, name := range s.all("names") {
			labels[name] = events.LabelConfig{Shared: s.has("shared")}
		}
		return s.send(&events.AddLabels{Labels: labels}, nil)
	case "remove-labels":
		return s.send(&events.RemoveLabels{Labels: s.all("names")}, nil)
	case "set-labels":
		return s.send(&events.SetLabels{ByNode: s.pairs()}, nil)
	case "set-attributes":
		return s.send(&events.SetAttributes{Node: s.text("node", "n1"), Attributes: s.pairs()}, nil)
	case "dry-run":
		return s.dryRun()
	case "why":
		var explanation events.Explanation
		err := s.send(&events.Why{App: app}, &explanation)
		s.printWaits(explanation.Waits)
		return err
	case "register":
		return s.asNode(&events.Register{
			Instance: s.instance(), Boot: uint64(s.number("boot", 1)), Rack: s.text("rack", "/r1"), Resources: s.amounts(), Attributes: s.pairs(),
			Unhealthy: s.text("unhealthy", ""), Change: uint64(s.number("change", 0)),
		})
	case "report":
		return s.asNode(s.report())
	case "submit":
		var receipt events.Receipt
		err := s.send(&events.Submit{Job: s.job()}, &receipt)
		if err == nil {
			s.printf("accepted as app %d", receipt.App)
			s.accepted[receipt.App] = true
		}
		return err
	case "kill":
		return s.send(&events.Kill{App: app}, nil)
	case "rerun":
		return s.send(&events.Rerun{App: app}, nil)
	case "move":
		move := &events.Move{App: app, Queue: s.text("queue", "")}
		if s.has("priority") {
			move.Priority = new(s.number("priority", 0))
		}
		return s.send(move, nil)
	case "mark-gpus":
		mark := &events.MarkDevices{Node: s.text("node", "n1"), Faulty: s.has("faulty")}
		for _, device := range append(s.containers("faulty"), s.containers("sound")...) {
			mark.Devices = append(mark.Devices, int(device))
		}
		return s.send(mark, nil)
	case "drain":
		drain := &events.Drain{Node: s.text("node", "n1")}
		if s.has("deadline") {
			drain.Deadline = new(s.duration("deadline"))
		}
		return s.send(drain, nil)
	case "resume":
		return s.send(&events.Resume{Node: s.text("node", "n1")}, nil)
	case "usage":
		var page events.Page[events.Usage]
		err := s.send(&events.ListUsage{By: s.text("by", "")}, &page)
		for _, row := range page.Items {
			s.printf("%s/%s: %v", row.Queue, row.User, row.Seconds)
		}
		return err
	case "update":
		return s.send(s.update(app), nil)
	case "finish":
		return s.send(&events.Finish{App: app, Failed: s.has("failed")}, nil)
	case "poll":
		return s.poll(app)
	case "assignment":
		s.printAssignment(report.Assignment(s.cluster.View(), s.cluster.View().NodeNamed(s.text("node", "n1"))))
	case "advance":
		s.cluster.Advance(s.duration("by"))
	case "listen":
		s.cluster.Listen(s.duration("for"), s.beat)
	case "failover":
		s.cluster.FailOver()
	default:
		s.t.Fatalf("unknown command %q", command)
	}
	return nil
}

// send acts as the admin, or as "as=ROLE:NAME". With "seq=N" it picks the ticket.
func (s *step) send(body events.Body, result any) error {
	role, name, _ := strings.Cut(s.text("as", "admin:root"), ":")
	from := events.Identity{Role: events.Role(role), Name: name}
	var answer msgpack.RawMessage
	var err error
	if s.has("seq") {
		err = s.cluster.Send(from, events.Ticket{Session: 2, Sequence: uint64(s.number("seq", 0))}, body, &answer)
	} else {
		err = s.cluster.Call(from, body, &answer)
	}
	if err != nil {
		return err
	}
	var noted struct{ Notes []string }
	if err := msgpack.Unmarshal(answer, &noted); err != nil {
		return err
	}
	for _, note := range noted.Notes {
		s.printf("note: %s", note)
	}
	if result == nil {
		return nil
	}
	return msgpack.Unmarshal(answer, result)
}

// pairs reads the NAME=VALUE words under a command.
func (s *step) pairs() map[string]string {
	pairs := map[string]string{}
	for word := range strings.FieldsSeq(s.input) {
		name, value, _ := strings.Cut(word, "=")
		pairs[name] = value
	}
	return pairs
}

func (s *step) dryRun() error {
	var preview events.Preview
	err := s.send(&events.DryRun{Job: s.job()}, &preview)
	for _, stage := range preview.Stages {
		var sources []string
		for _, source := range stage.Sources {
			sources = append(sources, strings.TrimSuffix(fmt.Sprintf("%s=%s %s, %s", source.Type, source.Amount, source.From, source.Change), ", "))
		}
		s.printf("%d of %d would start: %s", stage.Starting, stage.Count, strings.Join(sources, "; "))
	}
	return err
}

func (s *step) instance() uint64 { return uint64(s.number("instance", 1)) }

func (s *step) asNode(body events.Body) error {
	names := s.all("node")
	if names == nil {
		names = []string{"n1"}
	}
	for _, name := range names {
		if err := s.cluster.Call(events.Identity{Role: events.RoleNode, Name: name}, body, nil); err != nil {
			return err
		}
	}
	return nil
}

// beat sends a heartbeat from each node given as "node", and a poll from each master given as "master".
func (s *step) beat() {
	if s.has("node") {
		_ = s.asNode(&events.Heartbeat{Instance: s.instance()}) // nothing answers a heartbeat
	}
	if s.has("master") {
		if err := s.send(&events.Poll{App: events.AppID(s.number("master", 0)), Ping: true}, nil); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *step) report() *events.Report {
	r := &events.Report{Instance: s.instance(), Started: s.containers("started")}
	for _, id := range s.containers("exited") {
		r.Exits = append(r.Exits, events.Exit{Container: id, Cause: events.CauseExited, Code: s.number("code", 0)})
	}
	for _, id := range s.containers("unlaunched") {
		r.Exits = append(r.Exits, events.Exit{Container: id, Cause: events.CauseLaunchFailed, Code: 127})
	}
	for _, id := range s.containers("interrupted") {
		r.Exits = append(r.Exits, events.Exit{Container: id, Cause: events.CauseInterrupted, Code: events.NoExitCode})
	}
	return r
}

var typeNames = []string{"cpu", "memory", "gpu", "lic", "disk", "fpga"}

func (a args) amounts() resources.Amounts {
	amounts := resources.Amounts{}
	for _, arg := range a.list {
		if slices.Contains(typeNames, arg.Key) {
			amounts[arg.Key] = arg.Vals[0]
		}
	}
	return amounts
}

func (a args) request() events.Request {
	r := events.Request{Count: a.number("count", 1), Priority: a.number("priority", 0), Profile: a.text("profile", ""), Resources: a.amounts()}
	r.Gang, r.MaxLive, r.TimeLimit = a.has("gang"), a.number("throttle", 0), a.duration("limit")
	r.Where = events.Where{
		Label: a.text("label", ""), Require: a.places("require"), Prefer: a.places("prefer"), Avoid: a.all("avoid"),
		Spread: events.Spread(a.text("spread", "")),
	}
	if a.has("delay") {
		r.Delay = new(a.duration("delay"))
	}
	if a.has("model") {
		r.Match = []events.Match{{Key: "model", OneOf: a.all("model")}}
	}
	return r
}

// places reads NAME or NAME*COUNT.
func (a args) places(key string) (places []events.Place) {
	for _, text := range a.all(key) {
		name, count, _ := strings.Cut(text, "*")
		places = append(places, events.Place{Name: name, Count: parsed(a, strconv.Atoi, "0"+count)})
	}
	return places
}

var anyCommand = events.Command{Argv: []string{"true"}}

func (a args) stage(name string) events.Stage {
	return events.Stage{
		Name: name, Request: a.request(), Retries: a.number("retries", 0), After: a.all("after"), Command: anyCommand,
		Backoff: new(a.duration("backoff")), StartWithin: a.duration("within"),
	}
}

// job has the stages listed under the command, or else one from its own arguments.
func (s *step) job() events.Job {
	job := events.Job{Avoid: s.all("app-avoid"), Key: s.text("key", ""), Kind: events.AppKind(s.text("kind", ""))}
	job.Queue, job.Priority = s.text("queue", ""), s.number("app-priority", 0)
	for _, id := range s.containers("after-app") {
		job.After = append(job.After, events.AppID(id))
	}
	s.lines(func(name string, a args) { job.Stages = append(job.Stages, a.stage(name)) })
	if job.Stages == nil && job.Kind != events.Unmanaged {
		job.Stages = []events.Stage{s.stage("")}
	}
	return job
}

func (s *step) update(app events.AppID) *events.Update {
	u := &events.Update{App: app, Ack: uint64(s.number("ack", 0)), Release: s.containers("release"), Avoid: s.all("avoid"), Allow: s.all("allow")}
	if s.has("start") {
		u.Start = []events.Start{{Containers: s.containers("start"), Command: anyCommand}}
	}
	s.lines(func(_ string, a args) {
		u.Asks = append(u.Asks, events.Ask{ID: int64(a.number("id", 0)), Request: a.request()})
	})
	return u
}

func (s *step) poll(app events.AppID) error {
	var notices events.Notices
	if err := s.send(&events.Poll{App: app, After: uint64(s.number("after", 0))}, &notices); err != nil {
		return err
	}
	for _, run := range notices.Grants {
		s.printf("notice %d: ask %d is granted %d from container %d, each %v", run.Notice, run.Ask, len(run.Nodes), run.First, run.Resources)
	}
	for _, warning := range notices.Warnings {
		s.printf("notice %d: container %d is preempted within %v", warning.Notice, warning.Container, warning.Within)
	}
	for _, c := range notices.Completions {
		s.printf("notice %d: container %d of ask %d %v, exit %d", c.Notice, c.Container, c.Ask, c.Cause, c.ExitCode)
	}
	return nil
}
