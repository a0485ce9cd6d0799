package chaos

import (
	"slices"
	"testing"

	"github.com/weft/weft/transport"
)

// kind is one way to harm a cluster. What it has killed is started again for it.
type kind struct {
	name      string
	class     class
	inject    func(*campaign) (heal func())
	percent   int // of a long campaign; the other kinds share the rest
	needsRoot bool
	slow      bool
}

type class int

const (
	alone   class = iota // it decides for itself how long it lasts
	ambient              // it is held for a while, and a crash may come meanwhile
	crash                // it is held for a while
)

var kinds = slices.Concat(processFaults, needingRoot(networkFaults), needingRoot(machineFaults))

var processFaults = []kind{
	{name: "SIGKILL the leader, timed", inject: timeKill, percent: 40},
	{name: "SIGSTOP the leader, timed", inject: timeStop, percent: 20},
	{name: "SIGKILL the leader, held", class: crash, inject: killing(theLeader)},
	{name: "SIGKILL a follower", class: crash, inject: killing(aFollower)},
	{name: "SIGKILL every controller", class: crash, inject: killing(everyController)},
	{name: "SIGSTOP a follower", class: crash, inject: freezing(aFollower)},
	{name: "SIGSTOP every controller", class: crash, inject: freezing(everyController)},
	{name: "SIGSTOP an agent until its node is lost", inject: loseFrozenNode, slow: true},
	{name: "SIGKILL an agent in mid-launch", inject: killAgentInLaunch},
	{name: "SIGKILL a supervisor in mid-launch", inject: killSupervisorInLaunch},
	{name: "replace a controller", inject: replaceController},
	{name: "install a snapshot", inject: installSnapshot, slow: true},
}

var networkFaults = []kind{
	{name: "partition Raft", class: ambient, inject: cutController(transport.RaftPort, bothWays)},
	{name: "partition Raft one way", class: ambient, inject: cutController(transport.RaftPort, oneWay)},
	{name: "partition NATS routes", class: ambient, inject: cutController(transport.RoutePort, bothWays)},
	{name: "partition NATS routes one way", class: ambient, inject: cutController(transport.RoutePort, oneWay)},
	{name: "partition an agent from NATS", class: ambient, inject: cutCaller(anAgentsMachine, bothWays)},
	{name: "partition an agent from NATS one way", class: ambient, inject: cutCaller(anAgentsMachine, oneWay)},
	{name: "partition clients from NATS", class: ambient, inject: cutCaller(theClientsMachine, bothWays)},
	{name: "partition clients from NATS one way", class: ambient, inject: cutCaller(theClientsMachine, oneWay)},
	{name: "lose packets", class: ambient, inject: losePackets},
	{name: "delay packets", class: ambient, inject: delayPackets},
}

var machineFaults = []kind{
	{name: "slow a disk", class: ambient, inject: slowDisk},
	{name: "hang a disk", inject: hangDisk},
	{name: "fill a disk", inject: fillDisk},
	{name: "cut the power of every controller", class: crash, inject: cuttingPower(everyController)},
	{name: "cut the power of a node", class: crash, inject: cuttingPower(anAgent)},
	{name: "damage a log", inject: damageLog},
	{name: "jump a clock", class: ambient, inject: jumpClock},
}

func needingRoot(all []kind) []kind {
	for i := range all {
		all[i].needsRoot = true
	}
	return all
}

// victims chooses the hosts that a fault strikes.
type victims func(*campaign) []*host

func theLeader(c *campaign) []*host { return []*host{c.leader} }
func aFollower(c *campaign) []*host {
	return []*host{pick(c.dice, without(c.controllers, c.leader)...)}
}
func anAgent(c *campaign) []*host         { return []*host{pick(c.dice, c.agents...)} }
func everyController(c *campaign) []*host { return c.controllers }

// strike makes one of several choices of victims.
func (c *campaign) strike(choices ...victims) []*host {
	hosts := pick(c.dice, choices...)(c)
	c.note("it strikes %v", hosts)
	return hosts
}

// deal makes rounds of one or two faults. Every kind is in them, if the count allows.
func deal(d dice, from []kind, count int) (rounds [][]kind) {
	deck := slices.Clone(from)
	for _, k := range from {
		deck = append(deck, slices.Repeat([]kind{k}, max((count*k.percent+99)/100-1, 0))...)
	}
	rest := slices.DeleteFunc(slices.Clone(from), func(k kind) bool { return k.percent > 0 })
	if len(rest) == 0 {
		rest = from
	}
	for len(deck) < count {
		deck = append(deck, rest...)
	}
	deck = deck[:count]
	d.Shuffle(count, func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for len(deck) > 0 {
		round := []kind{deck[0]}
		deck = deck[1:]
		if i := slices.IndexFunc(deck, func(k kind) bool { return k.class == ambient }); i >= 0 && round[0].class == crash && d.heads() {
			round = []kind{deck[i], round[0]}
			deck = slices.Delete(deck, i, i+1)
		}
		rounds = append(rounds, round)
	}
	return rounds
}

func TestASeedDealsTheSameFaultsInTheirShares(t *testing.T) {
	names := func(seed uint64) (names []string) {
		for _, k := range slices.Concat(deal(newDice(seed), kinds, 500)...) {
			names = append(names, k.name)
		}
		return names
	}
	dealt := names(1)
	if !slices.Equal(dealt, names(1)) || slices.Equal(dealt, names(2)) {
		t.Error("the faults do not follow from the seed")
	}
	counts := map[string]int{}
	for _, name := range dealt {
		counts[name]++
	}
	if len(dealt) != 500 || len(counts) != len(kinds) || counts["SIGKILL the leader, timed"] != 200 {
		t.Errorf("the faults are %v", counts)
	}
}
