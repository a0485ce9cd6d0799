package faultnet

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Rule harms the TCP packets that go from some machines to some others.
type Rule struct {
	From, To []*Machine
	Both     bool  // and those that go back
	Ports    []int // at either end of the connection; none stands for all
	Loss     float64
	Delay    time.Duration // from half of this to all of it, so packets also change places

	hits int
}

// Impose puts a rule in force.
func (n *Network) Impose(rule *Rule) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = append(n.rules, rule)
}

// Lift ends a rule.
func (n *Network) Lift(rule *Rule) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = slices.DeleteFunc(n.rules, func(r *Rule) bool { return r == rule })
}

// Hits counts the packets that a rule has dropped or delayed.
func (n *Network) Hits(rule *Rule) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return rule.hits
}

// LastPeer returns the machine that m last sent a packet to.
func (n *Network) LastPeer(m *Machine) *Machine {
	n.mu.Lock()
	defer n.mu.Unlock()
	return m.lastPeer
}

func (r *Rule) covers(from, to *Machine, ports [2]int) bool {
	goes := func(a, b *Machine) bool { return slices.Contains(r.From, a) && slices.Contains(r.To, b) }
	return (goes(from, to) || r.Both && goes(to, from)) &&
		(len(r.Ports) == 0 || slices.Contains(r.Ports, ports[0]) || slices.Contains(r.Ports, ports[1]))
}

// route passes on what one machine sends, until the network is closed.
func (n *Network) route(from *Machine) {
	for buffer := make([]byte, mtu); ; {
		size, err := from.tun.Read(buffer)
		if err != nil {
			return
		}
		switch to, delay := n.judge(from, buffer[:size]); {
		case to == nil:
		case delay == 0:
			to.deliver(buffer[:size])
		default:
			packet := slices.Clone(buffer[:size])
			time.AfterFunc(delay, func() { to.deliver(packet) })
		}
	}
}

func (m *Machine) deliver(packet []byte) { _, _ = m.tun.Write(packet) } // a network may lose it

// judge says where a packet goes, if anywhere, and how late.
func (n *Network) judge(from *Machine, packet []byte) (to *Machine, delay time.Duration) {
	if version := packet[0] >> 4; version != 4 || packet[9] != unix.IPPROTO_TCP {
		return nil, 0
	}
	segment := packet[4*(packet[0]&0xf):]
	ports := [2]int{int(binary.BigEndian.Uint16(segment)), int(binary.BigEndian.Uint16(segment[2:]))}
	n.mu.Lock()
	defer n.mu.Unlock()
	to = n.machines[netip.AddrFrom4([4]byte(packet[16:20]))]
	from.lastPeer = to
	for _, rule := range n.rules {
		switch {
		case !rule.covers(from, to, ports):
		case rand.Float64() < rule.Loss:
			rule.hits++
			return nil, 0
		case rule.Delay > 0:
			rule.hits++
			delay += rule.Delay - rand.N(rule.Delay/2)
		}
	}
	return to, delay
}
