package resourcemanager

import (
	"net/http"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/state"
)

// hadoopVersion is the release whose protocols these are. Tools choose their dialect by it.
const hadoopVersion = "3.4.2"

func sizeJSON(size *pb.Resource) object {
	return object{"memory": size.GetMemory(), "vCores": size.GetVirtualCores()}
}

func (v *visit) restInfo(*http.Request) (any, error) {
	return object{"clusterInfo": object{
		"id": int64(v.view.Created), "startedOn": int64(v.view.Created), "state": "STARTED", "haState": "ACTIVE",
		"resourceManagerVersion": hadoopVersion, "hadoopVersion": hadoopVersion, "resourceManagerBuildVersion": "Weft " + program.Release(),
	}}, nil
}

// tally counts the applications of one queue, or of all.
type tally struct {
	states        map[pb.ApplicationState]int
	live, waiting int
}

// tallies has one for each queue that has applications, with those under it.
func (v *visit) tallies() map[string]tally {
	all := map[string]tally{}
	for _, app := range v.view.Apps.All() {
		for path, more := app.Queue, true; more; path, more = state.ParentPath(path), path != "" {
			t := all[path]
			if t.states == nil {
				t.states = map[pb.ApplicationState]int{}
			}
			t.states[stateOf(app)]++
			all[path] = tally{t.states, t.live + app.Tasks.Live, t.waiting + app.Tasks.Waiting}
		}
	}
	return all
}

func (v *visit) restMetrics(*http.Request) (any, error) {
	apps, nodes := v.tallies()[""], v.countNodes()
	total, used := room(v.view, v.view.Capacity()), yarn.Resource(v.view.Config.Catalog.Name(v.view.UsedBy("", "")))
	return object{"clusterMetrics": object{
		"appsSubmitted": v.view.Apps.Len(), "appsPending": apps.states[pb.ApplicationState_ACCEPTED], "appsRunning": apps.states[pb.ApplicationState_RUNNING],
		"appsCompleted": apps.states[pb.ApplicationState_FINISHED], "appsFailed": apps.states[pb.ApplicationState_FAILED], "appsKilled": apps.states[pb.ApplicationState_KILLED],
		"totalMB": total.Memory, "allocatedMB": used.Memory, "availableMB": max(total.GetMemory()-used.GetMemory(), 0),
		"totalVirtualCores": total.VirtualCores, "allocatedVirtualCores": used.VirtualCores, "availableVirtualCores": max(total.GetVirtualCores()-used.GetVirtualCores(), 0),
		"containersAllocated": apps.live, "containersPending": apps.waiting,
		"totalNodes": v.view.NodeCount(), "activeNodes": nodes[pb.NodeState_NS_RUNNING], "lostNodes": nodes[pb.NodeState_NS_LOST],
		"unhealthyNodes": nodes[pb.NodeState_NS_UNHEALTHY], "decommissioningNodes": nodes[pb.NodeState_NS_DECOMMISSIONING],
		"decommissionedNodes": nodes[pb.NodeState_NS_DECOMMISSIONED], "rebootedNodes": 0, "shutdownNodes": 0,
	}}, nil
}

func (v *visit) restScheduler(*http.Request) (any, error) {
	root := newQueueTree(v.view).json(v.view.Config.Queue(""), v.tallies())
	root["type"] = "capacityScheduler"
	return object{"scheduler": object{"schedulerInfo": root}}, nil
}

func (t *queueTree) json(q *state.Queue, tallies map[string]tally) object {
	info, apps := t.describe(q, 0), tallies[q.Path]
	pending, running := apps.states[pb.ApplicationState_ACCEPTED], apps.states[pb.ApplicationState_RUNNING]
	queue := object{
		"queueName": info.Name, "queuePath": info.Path, "state": strings.TrimPrefix(info.State.String(), "Q_"), "weight": info.Weight, "nodeLabels": info.Labels,
		"capacity": 100 * t.share(q), "absoluteCapacity": 100 * t.absoluteShare(q), "usedCapacity": 100 * t.usedOfShare(q), "absoluteUsedCapacity": 100 * t.used(q),
		"maxCapacity": 100 * t.maximum(q), "absoluteMaxCapacity": 100 * t.maximum(q),
		"resourcesUsed":   sizeJSON(yarn.Resource(t.Config.Catalog.Name(t.UsedBy(q.Path, "")))),
		"numApplications": pending + running, "numActiveApplications": running, "numPendingApplications": pending,
		"numContainers": apps.live, "allocatedContainers": apps.live, "pendingContainers": apps.waiting,
	}
	var children []object
	for _, child := range t.children[q.Path] {
		children = append(children, t.json(child, tallies))
	}
	if q.Leaf {
		queue["type"] = "capacitySchedulerLeafQueueInfo"
	} else {
		queue["queues"] = object{"queue": children}
	}
	return queue
}

func nodeJSON(r *pb.NodeReport) object {
	return object{
		"id": addressOf(r.Id), "nodeHostName": r.Id.Host, "nodeHTTPAddress": r.HttpAddress, "rack": r.Rack, "state": strings.TrimPrefix(r.State.String(), "NS_"),
		"healthReport": r.HealthReport, "lastHealthUpdate": r.LastHealthReport, "numContainers": r.Containers, "nodeLabels": append([]string{}, r.Labels...),
		"usedMemoryMB": r.Used.Memory, "availMemoryMB": max(r.Capacity.GetMemory()-r.Used.GetMemory(), 0),
		"usedVirtualCores": r.Used.VirtualCores, "availableVirtualCores": max(r.Capacity.GetVirtualCores()-r.Used.GetVirtualCores(), 0),
		"usedResource": sizeJSON(r.Used), "totalResource": sizeJSON(r.Capacity),
	}
}

func (v *visit) restNodes(r *http.Request) (any, error) {
	states, err := enums[pb.NodeState](pb.NodeState_value, "NS_", values(r, "state", "states"))
	nodes := []object{}
	for _, node := range v.nodesIn(states...) {
		nodes = append(nodes, nodeJSON(node))
	}
	return object{"nodes": object{"node": nodes}}, err
}

func (v *visit) restNode(r *http.Request) (any, error) {
	for id, node := range v.view.Nodes(0) {
		if addressOf(nodeID(&node)) == r.PathValue("node") {
			return object{"node": nodeJSON(nodeReport(v.view, id))}, nil
		}
	}
	return nil, events.Refuse(events.NotFound, "there is no node %.80q", r.PathValue("node"))
}

func (v *visit) labelJSON(name string) object {
	id, _ := v.view.PartitionNamed(name)
	return object{"name": name, "exclusivity": !v.view.Partition(id).Shared}
}

func (v *visit) restLabels(*http.Request) (any, error) {
	all, err := v.labels(nil)
	labels := []object{}
	for _, label := range all.Labels {
		labels = append(labels, v.labelJSON(label.GetName()))
	}
	return object{"nodeLabelInfo": labels}, err
}

func (v *visit) restNodeLabels(*http.Request) (any, error) {
	all, err := v.nodeLabels(nil)
	entries := []object{}
	for _, node := range all.Nodes {
		entries = append(entries, object{"key": addressOf(node.Node), "value": object{"nodeLabelInfo": []object{v.labelJSON(node.Labels[0])}}})
	}
	return object{"nodeToLabels": object{"entry": entries}}, err
}
