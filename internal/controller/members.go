package controller

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
	"github.com/weft/weft/transport/bus"
)

// Ports is how many consecutive ports a controller listens on.
const Ports = 3

// The offsets of a controller's ports.
const (
	clientPort = iota
	routePort
	raftPort
)

// Address is the first of a controller's ports, which clients and agents dial.
type Address struct {
	Host string
	Port int
}

func (a Address) String() string { return a.at(clientPort) }

func (a Address) at(offset int) string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port+offset)) }

// Members gives the address of each controller, by name.
type Members map[string]Address

// ParseMembers reads members written as NAME=HOST:PORT.
func ParseMembers(specs []string) (Members, error) {
	members := Members{}
	for _, spec := range specs {
		name, address, _ := strings.Cut(spec, "=")
		host, portText, _ := net.SplitHostPort(address)
		port, err := strconv.Atoi(portText)
		if err != nil || host == "" || port < 1 || port+Ports > math.MaxUint16 {
			return nil, fmt.Errorf("member %q must be NAME=HOST:PORT", spec)
		}
		if err := (events.Identity{Role: events.RoleController, Name: name}).Check(); err != nil {
			return nil, err
		}
		if _, twice := members[name]; twice {
			return nil, fmt.Errorf("member %s is given twice", name)
		}
		members[name] = Address{host, port}
	}
	return members, nil
}

// CheckCount refuses a number of controllers that makes no sense.
func CheckCount(controllers int) error {
	if controllers != 1 && controllers != 3 && controllers != 5 {
		return fmt.Errorf("a cluster has 1, 3 or 5 controllers, not %d", controllers)
	}
	return nil
}

func (m Members) check(self string) error {
	if _, listed := m[self]; !listed {
		return fmt.Errorf("the credential is for controller %s, which no --member names", self)
	}
	return CheckCount(len(m))
}

func (m Members) raft() map[string]string {
	addresses := map[string]string{}
	for name, address := range m {
		addresses[name] = address.at(raftPort)
	}
	return addresses
}

func (m Members) bus(self string, credential *transport.Credential) bus.Config {
	own := m[self]
	config := bus.Config{Credential: credential, Host: own.Host, ClientPort: own.Port + clientPort, RoutePort: own.Port + routePort}
	for name, address := range m {
		if name != self {
			config.PeerRoutes = append(config.PeerRoutes, address.at(routePort))
		}
	}
	return config
}
