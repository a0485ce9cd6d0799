package sim_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/formats"
	"github.com/weft/weft/internal/inbox"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// witness is what really happened, which the cluster's word is checked against.
type witness struct {
	applied, refused map[events.Ticket]bool
	ran              map[events.ContainerID]*process
	masters          []*master
}

func newWitness() witness {
	return witness{applied: map[events.Ticket]bool{}, refused: map[events.Ticket]bool{}, ran: map[events.ContainerID]*process{}}
}

func (s *storm) checkEntry(before *state.State, entry *events.Entry, after *state.State) {
	if after == before {
		s.count("void entry", entry.Index)
		return
	}
	s.count("entry", entry.Index, entry.Stamp.Now)
	var placed bool
	var lost []events.NodeID
	for _, event := range entry.Events {
		s.note("    %v: %v", event.From, described{event.What.Body})
		switch body := event.What.Body.(type) {
		case *events.Refused:
			continue
		case *events.Placement:
			placed = true
		case *events.NodeLost:
			lost = append(lost, body.Node)
		case *events.Revoke:
			lost = append(lost, after.NodeNamed(body.Name))
		}
		if event.Ticket.Session != 0 {
			if s.witness.applied[event.Ticket] || s.witness.refused[event.Ticket] {
				broken(1, "entry %d applies a command of %v that was applied or refused before", entry.Index, event.From)
			}
			s.witness.applied[event.Ticket] = true
		}
	}
	if placed {
		view, plan := planOf(before, entry)
		if err := newScanner(view).judge(plan); err != nil {
			broken(3, "%v", err)
		}
	}
	if err := after.Check(); err != nil {
		broken(3, "after entry %d, %v", entry.Index, err)
	}
	for id := range after.Containers.Changed(&before.Containers) {
		was, is := before.Containers.Get(id), after.Containers.Get(id)
		if was != nil && was.Phase == events.Ended && (is.Cause != was.Cause || is.ExitCode != was.ExitCode) {
			broken(4, "container %d ends a second time", id)
		} else if is.Phase == events.Ended && (was == nil || was.Phase != events.Ended) {
			s.checkResult(id, is, slices.Contains(lost, is.Node))
		}
	}
}

func (s *storm) checkResult(id events.ContainerID, c *state.Container, nodeLost bool) {
	s.count("ended: "+c.Cause.String(), id)
	p := s.witness.ran[id]
	if p != nil && p.result.Outcome == supervisor.Running && !nodeLost {
		broken(4, "container %d has ended (%v) on a node that is not lost, and still runs", id, c.Cause)
	}
	outcome, fromProcess := map[events.Cause]supervisor.Outcome{
		events.CauseExited: supervisor.Exited, events.CauseLaunchFailed: supervisor.LaunchFailed, events.CauseOutOfMemory: supervisor.OutOfMemory,
	}[c.Cause]
	if (fromProcess || c.ExitCode != events.NoExitCode) && (p == nil || p.result.ExitCode != int(c.ExitCode) || fromProcess && p.result.Outcome != outcome) {
		broken(4, "container %d is said to have ended with %v and code %d, but it was %+v", id, c.Cause, c.ExitCode, p)
	}
}

func (s *storm) checkAnswer(from events.Identity, ticket events.Ticket, err error) {
	switch {
	case errors.Is(err, events.Internal):
		broken(1, "%v", err)
	case ticket.Session == 0 || errors.Is(err, events.Unavailable):
	case (err == nil) != s.witness.applied[ticket]:
		broken(1, "%v was answered %v, and the log says otherwise", from, err)
	case err != nil:
		s.witness.refused[ticket] = true
	default:
		s.tally["command acknowledged"]++
	}
}

func (s *storm) checkSubmitted(from events.Identity, job *events.Job, id events.AppID) {
	if app := s.truth().Apps.Get(id); app == nil || app.User != from.Name || app.Job.Key != job.Key || job.Key == "" && app.Job.Name != job.Name {
		broken(1, "%s was acknowledged as application %d, which is %+v", job.Name, id, app)
	}
}

func (r *replica) checkSame() {
	own, first := formats.Describe(r.view), formats.Describe(r.log[r.applied].view)
	if own == first {
		return
	}
	for line := range strings.Lines(own + first) {
		if !strings.Contains(own, line) || !strings.Contains(first, line) {
			broken(2, "at entry %d, controller %d and the first to apply it differ on %s", r.view.Index, r.name, line)
		}
	}
	broken(2, "at entry %d, controller %d has its records in another order", r.view.Index, r.name)
}

func (m *master) checkGrant(grant inbox.Grant) {
	m.count("master told of a grant", m.app, grant.Container)
	view := m.truth()
	c := view.Containers.Get(grant.Container)
	if m.told[grant.Container]++; m.told[grant.Container] != 1 || c == nil || view.NodeName(c.Node) != grant.Node || view.Requests.Get(c.Request).App != m.app {
		broken(1, "the master of %d was told of %+v again, or wrongly: it is %+v", m.app, grant, c)
	}
}

func (m *master) checkCompletion(told events.Completion) {
	c := m.truth().Containers.Get(told.Container)
	if m.told[told.Container]++; m.told[told.Container] != 2 || c.Phase != events.Ended || c.Cause != told.Cause || int(c.ExitCode) != told.ExitCode {
		broken(4, "the master of %d was told of %+v out of turn, or wrongly: it is %+v", m.app, told, c)
	}
}

func (m *machine) checkActions(actions *agent.Actions) {
	for _, id := range slices.Concat(actions.Kill, actions.Stop, actions.Evict, actions.Forget) {
		c, stale := m.truth().Containers.Get(events.ContainerID(id)), slices.Contains(actions.Kill, id) || slices.Contains(actions.Forget, id)
		if c == nil || stale && c.Phase != events.Ended || m.processes[id] != nil && c.Cause == events.NoCause {
			broken(4, "%v gets rid of container %d, which is %+v", m.self, id, c)
		}
	}
	for _, id := range actions.Kill {
		m.count("stale container killed", id)
	}
}

func (m *machine) checkStart(p *process) {
	id, view := p.task.Container, m.truth()
	m.count("container started", id, m.self)
	if c := view.Containers.Get(id); m.witness.ran[id] != nil {
		broken(4, "container %d starts a second time", id)
	} else if c == nil || !c.Launched || view.NodeName(c.Node) != m.self.Name {
		broken(4, "container %d starts on %v, and is %+v", id, m.self, c)
	}
	m.witness.ran[id] = p
	if job := view.Apps.Get(p.launch.App).Job; job.Sealed != nil && p.launch.Secrets["JOB"] != job.Name {
		broken(4, "container %d of %s starts with the secrets %v", id, job.Name, p.launch.Secrets)
	}
	for _, device := range events.DeviceList(p.task.Devices) {
		var used int64
		for _, other := range m.processes {
			used += min(other.launch.Size[resources.GPU], resources.Thousandths) * int64(other.task.Devices>>device&1)
		}
		if used > resources.Thousandths {
			broken(3, "with container %d, the processes on GPU %d of %v hold %d thousandths", id, device, m.self, used)
		}
	}
}

// unsettled says how the cluster still differs from its machines and masters, or what it could place.
func (s *storm) unsettled() string {
	view := s.truth()
	for _, m := range s.machines {
		id := view.NodeNamed(m.self.Name)
		if id == 0 || m.endpoint == nil || m.rejoining {
			return fmt.Sprint(m.self, " has not registered")
		}
		node, want := view.Node(id), m.registration
		if is := node.Agent; node.State == events.NodeIsLost || node.Holds&^state.HoldDraining != 0 || is.Instance != want.Instance ||
			is.Unhealthy != want.Unhealthy || is.Faulty != want.Faulty || !maps.Equal(is.Offer, want.Resources) {
			return fmt.Sprintf("%v is %v with holds %b and %+v, not %+v", m.self, node.State, node.Holds, *is, want)
		}
		launched := 0
		for container, c := range view.Walk(view.Load(id).Live, state.ByNode) {
			if c.Launched && (c.Phase != events.Running || c.Stopping() || m.processes[uint64(container)] == nil) {
				return fmt.Sprintf("container %d is %+v, and its process %+v", container, c, m.processes[uint64(container)])
			} else if c.Launched {
				launched++
			}
		}
		if len(m.journal) != launched {
			return fmt.Sprintf("%v should have %d containers, and keeps %v", m.self, launched, m.journal)
		}
	}
	for _, m := range s.witness.masters {
		if why := m.untold(view); why != "" {
			return why
		}
	}
	if s.current() == nil {
		return "nobody leads"
	}
	if plan := newScanner(fsm.Begin(view, s.current().stamp()).View()).plan(); len(plan) > 0 {
		return fmt.Sprintf("%+v could be placed", plan)
	}
	return ""
}

func (m *master) untold(view *state.State) string {
	if app := view.Apps.Get(m.app); m.closed || app.State.Final() || app.Attempt != m.attempt {
		return ""
	}
	for id, c := range view.Containers.All() {
		if r := view.Requests.Get(c.Request); r.App == m.app && !r.IsStage() && r.Attempt == m.attempt && m.told[id] != max(int(c.Phase), 1) {
			return fmt.Sprintf("the master of %d has not heard that container %d is %v", m.app, id, c.Phase)
		}
	}
	return ""
}

// killAll kills what has not ended, and says what is still in use.
func (s *storm) killAll() (why string) {
	view := s.truth()
	for id, app := range view.Apps.All() {
		if !app.State.Final() || app.Tasks.Live > 0 {
			s.command(admin, &events.Kill{App: id})
			why = fmt.Sprintf("application %d is %v with %+v", id, app.State, app.Tasks)
		}
	}
	for _, ledger := range view.Ledgers.All() {
		if ledger.Used != (resources.Vector{}) || ledger.Reserved != (resources.Vector{}) {
			return cmp.Or(why, fmt.Sprintf("%v holds %v", ledger.LedgerName, ledger.Used))
		}
	}
	return cmp.Or(why, s.unsettled())
}

func (s *storm) checkEnd() {
	for _, r := range s.running() {
		_ = r.catchUp() // a void entry is no fault
		r.checkSame()
	}
}
