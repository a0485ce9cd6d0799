package resourcemanager

import (
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/state"
)

var nodeStates = map[events.NodeState]pb.NodeState{
	events.NodeIsActive: pb.NodeState_NS_RUNNING, events.NodeIsDraining: pb.NodeState_NS_DECOMMISSIONING, events.NodeIsDrained: pb.NodeState_NS_DECOMMISSIONED,
	events.NodeIsUnhealthy: pb.NodeState_NS_UNHEALTHY, events.NodeIsLost: pb.NodeState_NS_LOST,
}

func nodeState(node *state.Node) pb.NodeState { return nodeStates[node.Shown()] }

func nodeReport(view *state.State, id events.NodeID) *pb.NodeReport {
	node, catalog := view.Node(id), view.Config.Catalog
	r := &pb.NodeReport{
		Id: nodeID(&node), Rack: &node.Agent.Rack, Used: yarn.Resource(catalog.Name(view.Used(id))), Capacity: room(view, node.Declared),
		Containers: new(int32(view.Load(id).Live.Len)), State: nodeState(&node).Enum(),
		HealthReport: &node.Agent.Unhealthy, LastHealthReport: new(int64(node.Agent.Registered)),
	}
	r.HttpAddress = new(addressOf(r.Id))
	if label := view.Partition(node.Partition).Label; label != "" {
		r.Labels = []string{label}
	}
	return r
}

func (v *visit) nodes(request *pb.NodesRequest) (*pb.NodesResponse, error) {
	return &pb.NodesResponse{Reports: v.nodesIn(request.States...)}, nil
}

// nodesIn returns the nodes in any of some states, or with none all.
func (v *visit) nodesIn(states ...pb.NodeState) (reports []*pb.NodeReport) {
	for id, node := range v.view.Nodes(0) {
		if len(states) == 0 || slices.Contains(states, nodeState(&node)) {
			reports = append(reports, nodeReport(v.view, id))
		}
	}
	return reports
}

func (v *visit) countNodes() map[pb.NodeState]int32 {
	counts := map[pb.NodeState]int32{}
	for _, node := range v.view.Nodes(0) {
		counts[nodeState(&node)]++
	}
	return counts
}

func (v *visit) metrics(*pb.Empty) (*pb.MetricsResponse, error) {
	counts := v.countNodes()
	return &pb.MetricsResponse{Metrics: &pb.ClusterMetrics{
		Nodes: new(activeNodes(v.view) + counts[pb.NodeState_NS_UNHEALTHY]), Active: new(counts[pb.NodeState_NS_RUNNING]),
		Lost: new(counts[pb.NodeState_NS_LOST]), Unhealthy: new(counts[pb.NodeState_NS_UNHEALTHY]),
		Decommissioning: new(counts[pb.NodeState_NS_DECOMMISSIONING]), Decommissioned: new(counts[pb.NodeState_NS_DECOMMISSIONED]),
	}}, nil
}

func (v *visit) labels(*pb.Empty) (*pb.LabelsResponse, error) {
	response := new(pb.LabelsResponse)
	for _, partition := range v.view.Partitions() {
		if partition.Label != "" {
			response.Labels = append(response.Labels, &pb.Label{Name: &partition.Label, Exclusive: new(!partition.Shared)})
		}
	}
	return response, nil
}

func (v *visit) nodeLabels(*pb.Empty) (*pb.NodeLabelsResponse, error) {
	response := new(pb.NodeLabelsResponse)
	for _, node := range v.nodesIn() {
		if len(node.Labels) > 0 {
			response.Nodes = append(response.Nodes, &pb.NodeLabels{Node: node.Id, Labels: node.Labels})
		}
	}
	return response, nil
}
