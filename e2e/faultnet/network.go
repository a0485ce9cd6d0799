// Package faultnet joins network namespaces by a router in this process, which
// can drop or delay the packets of one direction and one port. It needs root, TUN
// and iproute2, and no help from the kernel's firewall or queueing.
package faultnet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	device = "fault0"
	mtu    = 16000 // every packet costs two system calls here
)

// Network is a set of machines that can reach each other and nothing else.
type Network struct {
	// Self is the calling process's own place in it.
	Self *Machine

	mu       sync.Mutex
	machines map[netip.Addr]*Machine
	rules    []*Rule
}

// Machine is one address.
type Machine struct {
	Address netip.Addr
	// Enter is the prefix that runs a command there.
	Enter []string

	tun, namespace *os.File
	lastPeer       *Machine
}

// New makes a network. The calling process must be in a namespace that has only loopback.
func New() (n *Network, err error) {
	if interfaces, err := net.Interfaces(); err != nil || len(interfaces) == 0 {
		return nil, errors.Join(errors.New("cannot list the interfaces"), err)
	} else if hasWayOut(interfaces) {
		return nil, errors.New("this needs a network namespace of its own; run it under e2e/isolate")
	}
	n = &Network{machines: map[netip.Addr]*Machine{}}
	n.Self, err = n.plugIn()
	return n, err
}

func hasWayOut(interfaces []net.Interface) bool {
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return true
		}
	}
	return false
}

// Add makes a machine. Its namespace has no name, so it cannot outlive those who use it.
func (n *Network) Add() (*Machine, error) {
	runtime.LockOSThread()
	home, err := openNamespace()
	if err != nil {
		return nil, err
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, errors.Join(fmt.Errorf("making a network namespace: %w", err), home.Close())
	}
	m, err := n.plugIn()
	if err := errors.Join(err, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET), home.Close()); err != nil {
		return nil, err // the thread stays locked, so that nothing else runs in the wrong namespace
	}
	runtime.UnlockOSThread()
	return m, nil
}

func openNamespace() (*os.File, error) { return os.Open("/proc/thread-self/ns/net") }

// plugIn gives this thread's namespace the next address.
func (n *Network) plugIn() (m *Machine, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	m = &Machine{Address: netip.AddrFrom4([4]byte{10, 78, 0, byte(len(n.machines) + 1)})}
	if m.namespace, err = openNamespace(); err != nil {
		return nil, err
	}
	if m.tun, err = openTUN(); err != nil {
		return nil, errors.Join(err, m.namespace.Close())
	}
	m.Enter = []string{"nsenter", fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), m.namespace.Fd())}
	n.machines[m.Address] = m
	script := fmt.Sprintf("ip link set lo up; ip address add %s/24 dev %s; ip link set %[2]s mtu %d up", m.Address, device, mtu)
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", script, err, output)
	}
	go n.route(m)
	return m, nil
}

func openTUN() (*os.File, error) {
	request, err := unix.NewIfreq(device)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("/dev/net/tun: %w", err)
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return nil, errors.Join(fmt.Errorf("making %s: %w", device, err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), device), nil
}

// Close unplugs every machine.
func (n *Network) Close() (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, m := range n.machines {
		err = errors.Join(err, m.tun.Close(), m.namespace.Close())
	}
	return err
}

func (m *Machine) String() string { return m.Address.String() }
