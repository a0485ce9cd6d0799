package chaos

import (
	"slices"
	"time"

	"github.com/weft/weft/e2e/faultnet"
	"github.com/weft/weft/transport"
)

type ways bool

const oneWay, bothWays ways = false, true

func machines(hosts ...*host) (all []*faultnet.Machine) {
	for _, h := range hosts {
		all = append(all, h.machine)
	}
	return all
}

// cutController parts one controller from one or both of the others, on one port.
func cutController(port transport.Port, w ways) func(*campaign) func() {
	return func(c *campaign) func() {
		h := c.strike(theLeader, aFollower)[0]
		others := without(c.controllers, h)
		if h == c.leader && c.heads() { // the third controller still reaches both
			others = aFollower(c)
		}
		return c.cut(h.machine, machines(others...), port, w)
	}
}

func anAgentsMachine(c *campaign) *faultnet.Machine   { return c.strike(anAgent)[0].machine }
func theClientsMachine(c *campaign) *faultnet.Machine { return c.network.Self }

// cutCaller parts a machine from the controller that it is using, or from all.
func cutCaller(caller func(*campaign) *faultnet.Machine, w ways) func(*campaign) func() {
	return func(c *campaign) func() {
		from, to := caller(c), machines(c.controllers...)
		if peer := c.network.LastPeer(from); c.heads() && slices.Contains(to, peer) {
			to = []*faultnet.Machine{peer}
		}
		return c.cut(from, to, transport.BusPort, w)
	}
}

func (c *campaign) cut(one *faultnet.Machine, others []*faultnet.Machine, port transport.Port, w ways) func() {
	rule := &faultnet.Rule{From: []*faultnet.Machine{one}, To: others, Both: bool(w), Ports: []int{port.Number(c.leader.address())}, Loss: 1}
	if c.heads() {
		rule.From, rule.To = rule.To, rule.From
	}
	return c.impose(rule)
}

func losePackets(c *campaign) func() {
	return c.imposeOnAll(&faultnet.Rule{Loss: pick(c.dice, 0.02, 0.1, 0.3)})
}

func delayPackets(c *campaign) func() {
	return c.imposeOnAll(&faultnet.Rule{Delay: pick[time.Duration](c.dice, 20, 100, 400) * time.Millisecond})
}

func (c *campaign) imposeOnAll(rule *faultnet.Rule) func() {
	rule.From = append(machines(c.hosts...), c.network.Self)
	rule.To = rule.From
	return c.impose(rule)
}

// impose returns once a rule has harmed a packet, so that only real faults count.
func (c *campaign) impose(rule *faultnet.Rule) (lift func()) {
	c.note("from %v to %v, both ways %v, ports %v, loss %v, delay %v", rule.From, rule.To, rule.Both, rule.Ports, rule.Loss, rule.Delay)
	c.network.Impose(rule)
	c.until("the fault to harm a packet", func() bool { return c.network.Hits(rule) > 0 })
	return func() { c.network.Lift(rule) }
}
