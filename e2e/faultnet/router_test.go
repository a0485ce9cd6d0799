package faultnet

import (
	"encoding/binary"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestARuleHarmsOnlyItsDirectionAndPorts(t *testing.T) {
	a, b := &Machine{Address: netip.MustParseAddr("10.78.0.1")}, &Machine{Address: netip.MustParseAddr("10.78.0.2")}
	n := &Network{machines: map[netip.Addr]*Machine{a.Address: a, b.Address: b}}
	send := func(from, to *Machine, source, destination uint16) (arrives bool, delay time.Duration) {
		packet := append([]byte{0: 0x45, 9: unix.IPPROTO_TCP, 15: 0}, to.Address.AsSlice()...)
		got, delay := n.judge(from, binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(packet, source), destination))
		return got == to, delay
	}
	cut := &Rule{From: []*Machine{a}, To: []*Machine{b}, Ports: []int{7}, Loss: 1}
	n.Impose(cut)
	for _, try := range []struct {
		from, to            *Machine
		source, destination uint16
		arrives             bool
	}{{a, b, 40000, 7, false}, {a, b, 7, 40000, false}, {a, b, 40000, 8, true}, {b, a, 40000, 7, true}} {
		if arrives, _ := send(try.from, try.to, try.source, try.destination); arrives != try.arrives {
			t.Errorf("%+v: the packet did the opposite", try)
		}
	}
	if hits := n.Hits(cut); hits != 2 {
		t.Errorf("the rule counts %d hits", hits)
	}
	n.Lift(cut)
	n.Impose(&Rule{From: []*Machine{b}, To: []*Machine{a}, Both: true, Delay: time.Second})
	if arrives, delay := send(a, b, 40000, 7); !arrives || delay < time.Second/2 || delay > time.Second {
		t.Errorf("a delayed packet gave %v and %v", arrives, delay)
	}
}
