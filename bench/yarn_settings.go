package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
)

// yarnSettings are properties in Hadoop's configuration.
type yarnSettings map[string]any

const resourceManagerPackage = "org.apache.hadoop.yarn.server.resourcemanager."

var (
	commonSettings = yarnSettings{
		"yarn.resourcemanager.hostname":                            "127.0.0.1",
		"yarn.resourcemanager.max-completed-applications":          0, // earlier runs must not fill the heap
		"yarn.resourcemanager.connect.retry-interval.ms":           100,
		"yarn.client.application-client-protocol.poll-interval-ms": 5,
	}

	// Both schedulers may fill a node in one heartbeat.
	fairScheduler = yarnSettings{
		"yarn.resourcemanager.scheduler.class":      resourceManagerPackage + "scheduler.fair.FairScheduler",
		"yarn.scheduler.fair.user-as-default-queue": false,
		"yarn.scheduler.fair.assignmultiple":        true,
		"yarn.scheduler.fair.dynamic.max.assign":    false,
		"yarn.scheduler.fair.max.assign":            coresPerNode,
	}
	capacityScheduler = yarnSettings{
		"yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": 100,

		"yarn.scheduler.capacity.resource-calculator":         "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"yarn.scheduler.capacity.node-locality-delay":         -1,
		"yarn.scheduler.capacity.maximum-am-resource-percent": 1,
		"yarn.scheduler.capacity.root.queues":                 "default",
		"yarn.scheduler.capacity.root.default.capacity":       100,
	}

	asynchronousScheduling = yarnSettings{
		"yarn.scheduler.capacity.schedule-asynchronously.enable":                 true,
		"yarn.scheduler.capacity.schedule-asynchronously.scheduling-interval-ms": 1,
	}

	// The defaults are a 10 s session, and then a 10 s pause for the nodes to come back.
	quickFailover = yarnSettings{
		"hadoop.zk.address":    zooKeeperAddress,
		"hadoop.zk.timeout-ms": 2000,
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,

		"yarn.resourcemanager.zk-address":                         zooKeeperAddress,
		"yarn.resourcemanager.cluster-id":                         "bench",
		"yarn.resourcemanager.ha.enabled":                         true,
		"yarn.resourcemanager.ha.rm-ids":                          "leader,standby",
		"yarn.resourcemanager.hostname.leader":                    leaderHost,
		"yarn.resourcemanager.hostname.standby":                   standbyHost,
		"yarn.resourcemanager.recovery.enabled":                   true,
		"yarn.resourcemanager.store.class":                        resourceManagerPackage + "recovery.ZKRMStateStore",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 3000, // each lists its node's containers
		"yarn.client.failover-sleep-base-ms":                      100,
		"yarn.client.failover-sleep-max-ms":                       100,
	}
)

// configureYARN returns a configuration directory for both ResourceManagers and their clients.
func (l *lab) configureYARN(layers ...yarnSettings) string {
	all := maps.Clone(commonSettings)
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	var properties strings.Builder
	for name, value := range all {
		fmt.Fprintf(&properties, "<property><name>%s</name><value>%v</value></property>\n", name, value)
	}
	return filepath.Dir(l.write("conf/yarn-site.xml", "<configuration>\n"+properties.String()+"</configuration>\n"))
}
