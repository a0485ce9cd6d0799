package sim_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/supervisor"
)

// machine is a node: the real reconciler, over a model of the supervisor's contract.
type machine struct {
	*storm
	self         events.Identity
	link         link
	registration events.Register
	rejoining    bool

	endpoint   *endpoint // nil while the agent is down
	reconciler *agent.Reconciler
	began      time.Duration
	wake       time.Duration

	journal   map[uint64]supervisor.Status
	synced    map[uint64]supervisor.Status // what a power cut leaves of it
	processes map[uint64]*process

	attachment       int // a new one loses what was on its way, in either direction
	ordered, updated time.Duration
}

// process is a container as it really ran.
type process struct {
	launch *events.Launch
	task   events.Task
	master *master
	result supervisor.Status
}

func (s *storm) addMachine(self events.Identity) {
	m := &machine{storm: s, self: self, registration: s.registration(), journal: map[uint64]supervisor.Status{}, processes: map[uint64]*process{}}
	s.machines = append(s.machines, m)
	m.startAgent()
}

func (m *machine) startAgent() {
	if m.chance(20) {
		changed := m.generator.registration()
		changed.Instance, changed.Boot = m.registration.Instance, m.registration.Boot
		m.registration = changed
	}
	m.registration.Boot++
	m.endpoint, m.reconciler, m.began = m.connect(m.self, &m.link), agent.NewReconciler(m.registration), m.now
	m.note("%v starts", m.self)
	m.attach()
}

func (m *machine) attach() {
	var statuses []supervisor.Status
	for _, id := range slices.Sorted(maps.Keys(m.journal)) {
		statuses = append(statuses, m.journal[id])
	}
	m.attachment++
	m.reconciler.Adopt(statuses)
	m.step()
}

func (m *machine) pushed(data []byte) {
	if m.endpoint != nil {
		var assignment events.Assignment
		must(0, events.DecodeResult(data, &assignment))
		m.reconciler.Assign(&assignment)
		m.step()
	}
}

func (m *machine) step() {
	e, actions := m.endpoint, m.reconciler.Step(m.now-m.began)
	if actions.Heartbeat != nil {
		e.publish("", events.Encode(&events.Call{What: events.Tagged{Body: actions.Heartbeat}}))
	}
	if actions.Call != nil {
		assignment := new(events.Assignment)
		e.ask(actions.Call, 0, oneOf(m, time.Second, 30*time.Second), assignment, func(err error) {
			m.reconciler.Answered(assignment, err, m.now-m.began)
			m.step()
		})
	}
	if wake := m.began + actions.Wake; wake != m.wake {
		m.wake = wake
		m.after(wake-m.now, func() {
			if m.endpoint != nil && m.wake == wake {
				m.step()
			}
		})
	}
	m.checkActions(&actions)
	m.instruct(&actions)
}

func (m *machine) instruct(actions *agent.Actions) {
	for _, id := range actions.Kill {
		m.order(func() { m.stop(id, 0) })
	}
	for _, id := range slices.Concat(actions.Stop, actions.Evict) {
		m.order(func() { m.stop(id, m.between(0, time.Second)) })
	}
	for i := range actions.Start {
		for _, task := range actions.Start[i].Tasks {
			m.order(func() { m.start(&actions.Start[i], task) })
		}
	}
	for _, id := range actions.Forget {
		m.order(func() { delete(m.journal, id) })
	}
}

// order has the supervisor do something in its turn. Either side may die just then.
func (m *machine) order(do func()) {
	m.inTurn(&m.ordered, func() {
		if do(); m.chance(m.weather.crashInStep) {
			oneOf(m, m.killAgent, m.killSupervisor, m.powerCut)()
		}
	})
}

func (m *machine) inTurn(last *time.Duration, do func()) {
	attachment := m.attachment
	*last = max(*last, m.now+m.between(0, 10*time.Millisecond))
	m.after(*last-m.now, func() {
		if m.attachment == attachment {
			do()
		}
	})
}

func (m *machine) record(status supervisor.Status) {
	m.journal[status.ID] = status
	if m.endpoint != nil {
		m.inTurn(&m.updated, func() {
			m.reconciler.Observe([]supervisor.Status{status})
			m.step()
		})
	}
}

func (m *machine) start(launch *events.Launch, task events.Task) {
	id := uint64(task.Container)
	if _, known := m.journal[id]; known {
		return
	}
	m.record(supervisor.Status{ID: id})
	m.synced = maps.Clone(m.journal)
	p := &process{launch: launch, task: task}
	m.processes[id] = p
	m.checkStart(p)
	if launch.MasterAttempt > 0 {
		p.master = m.startMaster(events.MasterIdentity(launch.App, launch.MasterAttempt), &m.link, launch.App)
	}
	if m.chance(85) {
		result := oneOf(m, supervisor.Status{Outcome: supervisor.LaunchFailed, ExitCode: 127}, supervisor.Status{Outcome: supervisor.OutOfMemory, ExitCode: 137},
			supervisor.Status{Outcome: supervisor.Exited, ExitCode: 1 + m.IntN(100)})
		if m.chance(80) {
			result = supervisor.Status{Outcome: supervisor.Exited}
		}
		m.after(m.outage(), func() { m.exit(p, result) })
	}
}

func (m *machine) stop(id uint64, grace time.Duration) {
	if p := m.processes[id]; p != nil {
		m.after(grace, func() { m.exit(p, supervisor.Status{Outcome: supervisor.Exited, ExitCode: 143}) })
	} else if _, known := m.journal[id]; !known {
		m.record(supervisor.Status{ID: id, Outcome: supervisor.Interrupted})
		m.synced = maps.Clone(m.journal)
	}
}

func (m *machine) exit(p *process, result supervisor.Status) {
	if result.ID = uint64(p.task.Container); m.processes[result.ID] != p {
		return
	}
	m.note("container %d on %v: %+v", result.ID, m.self, result)
	delete(m.processes, result.ID)
	if p.result = result; p.master != nil {
		p.master.close()
	}
	m.record(result)
}

func (m *machine) killAgent() {
	if m.endpoint != nil {
		m.count("agent killed", m.self)
		m.endpoint.close()
		m.endpoint = nil
		m.attachment++
		m.after(m.outage(), m.startAgent)
	}
}

func (m *machine) interrupt() {
	for _, id := range slices.Sorted(maps.Keys(m.processes)) {
		m.exit(m.processes[id], supervisor.Status{Outcome: supervisor.Interrupted})
	}
}

func (m *machine) killSupervisor() {
	m.count("supervisor killed", m.self)
	if m.interrupt(); m.endpoint != nil {
		m.attach()
	}
}

func (m *machine) powerCut() {
	m.count("power cut on a node", m.self)
	m.killAgent()
	m.interrupt()
	clear(m.journal)
	for id, status := range m.synced {
		if status.Outcome == supervisor.Running {
			status.Outcome = supervisor.Interrupted
		}
		m.journal[id] = status
	}
}

// wipe gives the node a new disk.
func (m *machine) wipe() {
	m.count("node wiped", m.self)
	m.synced = nil
	m.powerCut()
	m.registration.Instance++
	m.registration.Boot = 0
}

// rejoin has an admin revoke the node and let it in again, while its old agent runs on.
func (m *machine) rejoin() {
	if m.rejoining {
		return
	}
	m.rejoining = true
	m.count("node revoked", m.self)
	digest := fmt.Sprintf("%016x%048x", m.Uint64(), 0)
	invite := &events.Invite{Digest: digest, Role: events.RoleNode, Name: m.self.Name, Expires: time.Hour, Life: time.Hour}
	m.person(admin).insist(&events.Revoke{Kind: events.RoleNode, Name: m.self.Name}, nil, func(err error) {
		if m.rejoining = err == nil; !m.rejoining { // it has yet to register
			return
		}
		m.person(admin).insist(invite, nil, func(err error) {
			must(0, err)
			var joined events.Enrolment
			enrol := &events.Enrol{Digest: digest, Kind: events.RoleNode, Key: digest}
			m.person(events.Identity{Role: events.RoleController, Name: "c1"}).insist(enrol, &joined, func(err error) {
				if m.rejoining = false; errors.Is(err, events.Unauthenticated) { // a clock jump has expired the token
					m.rejoin()
					return
				}
				m.killAgent()
				m.self = must(joined, err).Identity
			})
		})
	})
}

func (m *machine) changeHealth() {
	for range oneOf(m, 1, 2, 3) {
		m.after(m.between(0, 100*time.Millisecond), func() {
			m.registration.Unhealthy, m.registration.Faulty = oneOf(m, "", "", "ill"), oneOf[uint64](m, 0, 0, 1)
			if m.endpoint != nil {
				m.reconciler.SetUnhealthy(m.registration.Unhealthy)
				m.reconciler.SetFaulty(m.registration.Faulty)
				m.step()
			}
		})
	}
}
