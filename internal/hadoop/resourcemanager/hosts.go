package resourcemanager

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/state"
)

func hostOf(node *state.Node) string { return cmp.Or(node.Agent.Address, events.Host(node.Name)) }

func nodeID(node *state.Node) *pb.NodeId {
	return &pb.NodeId{Host: new(hostOf(node)), Port: new(int32(node.Agent.Port))}
}

func addressOf(id *pb.NodeId) string {
	return net.JoinHostPort(id.GetHost(), strconv.Itoa(int(id.GetPort())))
}

// hosts finds nodes by the names that YARN's clients have for them.
type hosts struct {
	mu     sync.Mutex
	of     *state.State
	places places
}

// places gives Weft's names for each host and rack. It does not change.
type places struct {
	names map[string][]string
	racks map[string]string // of each node
}

func (h *hosts) in(view *state.State) places {
	h.mu.Lock()
	defer h.mu.Unlock()
	stale := h.of == nil
	if !stale && view.Index > h.of.Index {
		for id := range view.ChangedNodes(h.of) {
			stale = stale || !h.of.HasNode(id) || h.of.Node(id).Agent != view.Node(id).Agent
		}
	}
	if stale {
		h.places = findPlaces(view)
	}
	if stale || view.Index > h.of.Index {
		h.of = view
	}
	return h.places
}

func findPlaces(view *state.State) places {
	p := places{map[string][]string{}, map[string]string{}}
	for _, node := range view.Nodes(0) {
		name, address := strings.ToLower(events.Host(node.Name)), strings.ToLower(hostOf(&node))
		if p.names[address] = append(p.names[address], node.Name); name != address {
			p.names[name] = append(p.names[name], node.Name)
		}
		p.names[node.Agent.Rack], p.racks[node.Name] = []string{node.Agent.Rack}, node.Agent.Rack
	}
	return p
}

func isRack(location string) bool { return events.Place{Name: location}.IsRack() }

// known returns nothing for a place that the cluster does not have.
func (p places) known(location string) []string {
	if !isRack(location) {
		location = strings.ToLower(location)
	}
	return p.names[location]
}

// possible also takes a place that may yet register.
func (p places) possible(locations ...string) (names []string) {
	for _, location := range locations {
		if known := p.known(location); known != nil {
			names = append(names, known...)
		} else if events.CheckPlace(location) == nil {
			names = append(names, location)
		}
	}
	return names
}
