package sim_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/weft/weft/events"
)

// weather is the rate of each fault, in percent. Each seed leaves some out, since
// a fault that is always there can hide another.
type weather struct {
	raging                 bool
	loss, duplication, lag int // of messages
	doubt, stall           int // of commits
	crashInStep            int
}

// rage runs the workload and the faults for a time.
func (s *storm) rage(length time.Duration) {
	s.weather = weather{
		raging: true, loss: oneOf(s, 0, 2, 10, 30), duplication: oneOf(s, 0, 3, 20), lag: oneOf(s, 0, 3, 15),
		doubt: oneOf(s, 0, 1, 5), stall: oneOf(s, 0, 2), crashInStep: oneOf(s, 0, 0, 1, 3),
	}
	s.note("%d nodes, %+v, %+v", s.nodes, s.timeouts, s.weather)
	whileRaging := func(mean time.Duration, choices ...func()) {
		s.repeat(mean, func() bool {
			if s.weather.raging {
				oneOf(s, choices...)()
			}
			return s.weather.raging
		})
	}
	whileRaging(oneOf(s, 200*time.Millisecond, 600*time.Millisecond), s.submit)
	whileRaging(oneOf(s, 300*time.Millisecond, 2*time.Second), s.kill, s.relabel, s.configure, s.move, s.rerun, s.markGPU, s.drainOrResume)
	whileRaging(time.Second, func() { oneOf(s, s.replicas...).takeSnapshot() })

	onMachine := func(do func(*machine)) func() { return func() { do(oneOf(s, s.machines...)) } }
	for _, fault := range []func(){
		s.killLeader, s.deposeLeader, s.cutLeaderOffTheBus, s.powerCut, s.jumpClock, s.cutEndpoint,
		func() { oneOf(s, s.replicas...).crash() },
		onMachine((*machine).killAgent), onMachine((*machine).killSupervisor), onMachine((*machine).powerCut),
		onMachine((*machine).wipe), onMachine((*machine).rejoin), onMachine((*machine).changeHealth),
		onMachine(func(m *machine) { s.cut(&m.link, m.self) }),
	} {
		if s.chance(50) {
			whileRaging(oneOf(s, 2*time.Second, 5*time.Second, 10*time.Second), fault)
		}
	}
	s.pass(length)
}

// calm stops new faults. Those under way end by themselves, and late messages still arrive.
func (s *storm) calm() {
	s.weather = weather{}
	s.pass(longestLag)
}

const longestLag = 4 * time.Second

// outage is how long a crash or a partition lasts.
func (s *storm) outage() time.Duration {
	return s.between(0, oneOf(s, 50*time.Millisecond, time.Second, longestLag))
}

// link is one party's connection to the bus.
type link struct{ deafUntil, muteUntil time.Duration }

func (s *storm) cut(l *link, who any) {
	until, way := s.now+oneOf(s, s.outage(), s.timeouts.Node+s.outage()), oneOf(s, "deaf", "mute", "both")
	if way != "mute" {
		l.deafUntil = until
	}
	if way != "deaf" {
		l.muteUntil = until
	}
	s.count("partition", who, way, until)
}

func (s *storm) cutEndpoint() {
	e := oneOf(s, s.online...)
	s.cut(e.link, e.self)
}

// transmit delivers a message any number of times, and in no order.
func (s *storm) transmit(from, to *link, deliver func()) {
	if s.now < from.muteUntil {
		return
	}
	if s.chance(s.weather.loss) {
		s.tally["message lost"]++
		return
	}
	for more := true; more; {
		delay := s.between(50*time.Microsecond, 2*time.Millisecond)
		if s.chance(s.weather.lag) {
			delay = s.outage()
			s.tally["message delayed"]++
		}
		s.after(delay, func() {
			if s.now >= to.deafUntil {
				deliver()
			}
		})
		if more = s.chance(s.weather.duplication); more {
			s.tally["message duplicated"]++
		}
	}
}

// described puts a body into words only if the timeline is wanted.
type described struct{ body events.Body }

func (d described) String() string {
	return fmt.Sprintf("%T %s", d.body, must(json.Marshal(d.body)))
}
