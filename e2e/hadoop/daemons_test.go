//go:build hadoop

package hadoop

import (
	"maps"
	"os"
	"testing"
)

// realHDFS starts a NameNode and a DataNode, and returns their address.
func realHDFS(t *testing.T) string {
	const address = "hdfs://127.0.0.1:8020"
	conf := t.TempDir()
	check(os.MkdirAll(conf+"/webapps/hdfs", 0o755))
	check(os.MkdirAll(conf+"/webapps/datanode", 0o755))
	settings{"fs.defaultFS": address, "hadoop.tmp.dir": t.TempDir()}.write(conf + "/core-site.xml")
	java(t, conf, "Daemons", "hdfs").awaitOutput("\nready\n")
	return address
}

// realYARN starts a ResourceManager, and a NodeManager for each node. It adds
// to a client's configuration, which the daemons share.
func realYARN(t *testing.T, conf string, nodes []node) {
	settings{
		"yarn.resourcemanager.hostname":                                    "127.0.0.1",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":          100,
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
		"yarn.client.application-client-protocol.poll-interval-ms":         5,
		"yarn.node-labels.enabled":                                         true,
		"yarn.node-labels.fs-store.root-dir":                               "file://" + t.TempDir(),
		"yarn.node-attribute.fs-store.root-dir":                            "file://" + t.TempDir(),
		"yarn.scheduler.skip.node.multiplier":                              10_000, // a slow node must not lose its turn
	}.write(conf + "/yarn-site.xml")
	settings{"yarn.resource-types": "licence", "yarn.resource-types.licence.maximum-allocation": 4}.write(conf + "/resource-types.xml")
	capacityScheduler().write(conf + "/capacity-scheduler.xml")

	args := []string{"yarn"}
	for _, n := range nodes {
		dir := t.TempDir()
		own := settings{
			"yarn.nodemanager.hostname":                   n.address,
			"yarn.nodemanager.bind-host":                  n.address,
			"yarn.nodemanager.local-dirs":                 dir + "/local",
			"yarn.nodemanager.log-dirs":                   dir + "/logs",
			"yarn.nodemanager.disk-health-checker.enable": false,
			"yarn.nodemanager.container-monitor.enabled":  false,
			"yarn.nodemanager.resource.memory-mb":         n.memory,
			"yarn.nodemanager.resource.cpu-vcores":        n.cores,
			"yarn.nodemanager.resource-type.licence":      licences,
		}
		own.write(dir + "/node.xml")
		args = append(args, dir+"/node.xml")
	}
	java(t, conf, "Daemons", args...).awaitOutput("\nready\n")

	mapping := ""
	for _, n := range nodes {
		mapping += " " + n.address + "=" + n.label
	}
	const admin = "org.apache.hadoop.yarn.client.cli.RMAdminCLI"
	java(t, conf, admin, "-addToClusterNodeLabels", "clock,gpu,ssd(exclusive=false)").succeeds()
	java(t, conf, admin, "-replaceLabelsOnNode", mapping).succeeds()
}

// capacityScheduler is the equivalent of the queues in testdata/compare.yaml.
func capacityScheduler() settings {
	short := settings{
		"resource-calculator":         "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"maximum-am-resource-percent": 1,

		// Nodes are offered in whole rounds, and each delay outlasts a round
		// wherever it begins, so a preference has one outcome.
		"schedule-asynchronously.enable": true,
		"node-locality-delay":            4,
		"rack-locality-additional-delay": 3,

		"root.queues":                             "default,fast,small",
		"root.default.capacity":                   50,
		"root.fast.capacity":                      25,
		"root.fast.default-node-label-expression": "ssd",
		"root.small.capacity":                     25,
		"root.small.accessible-node-labels":       " ",
		"root.small.maximum-allocation-mb":        2500,
	}
	for _, queue := range []string{"default", "fast", "small"} {
		short["root."+queue+".user-limit-factor"] = -1
	}
	for _, label := range []string{"clock", "gpu", "ssd"} {
		key := ".accessible-node-labels." + label + ".capacity"
		maps.Copy(short, settings{"root" + key: 100, "root.default" + key: 50, "root.fast" + key: 50})
	}
	full := settings{}
	for name, value := range short {
		full["yarn.scheduler.capacity."+name] = value
	}
	return full
}
