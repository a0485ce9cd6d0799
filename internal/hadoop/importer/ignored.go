package importer

import "regexp"

// reasons explain the settings that no step takes. The first that matches counts.
var reasons = []struct {
	names *regexp.Regexp
	why   string
}{
	{regexp.MustCompile(`^net\.topology\.script\.`), "each agent finds its own rack; give it the script with --topology-script"},
	{regexp.MustCompile(`^net\.topology\.table\.`), "each agent finds its own rack; give it the table with --topology-table"},
	{regexp.MustCompile(`^net\.topology\.`), "each agent finds its own rack, from --rack, --topology-script or --topology-table"},
	{regexp.MustCompile(`^yarn\.admin\.acl$`), `make the cluster's admins with "weft invite admin"`},
	{regexp.MustCompile(`^yarn\.nodemanager\.resource(-type|-plugins)?\b`), "an agent detects its capacity, or takes --resources"},
	{regexp.MustCompile(`^yarn\.nodemanager\.health-checker\.`), "give each agent --health-check"},
	{regexp.MustCompile(`^yarn\.(nodemanager\.)?node-labels\.`), `give nodes their labels with "weft label set"`},
	{regexp.MustCompile(`^yarn\.nodemanager\.`), "agents are set up by their flags, and not by the cluster file"},
	{regexp.MustCompile(`^yarn\.resource-types\.`), "its type is not in yarn.resource-types, or Weft's types have no such setting"},
	{regexp.MustCompile(`principal|keytab|kerberos`), "Weft has its own credentials, and no Kerberos"},
	{regexp.MustCompile(`^yarn\.resourcemanager\..*(\bha\.|zk|recovery|store|address|hostname|cluster-id)`), "controllers find each other and replicate their state themselves"},
	{regexp.MustCompile(`leaf-queue-template|auto-queue-creation|auto-create|maxChildResources|allow-undeclared-pools`), "Weft creates no queues on demand"},
	{regexp.MustCompile(`maximum-allocation|maxContainerAllocation`), "only the whole cluster has a largest container; a queue's max limits its total"},
	{regexp.MustCompile(`default-node-label-expression$`), "only a request names a label, so without one it runs on unlabelled nodes"},
	{regexp.MustCompile(`acl_application_max_priority$|max-application-priority$`), "WIDER: anyone may give any priority, which in a fifo queue passes other users' work"},
	{regexp.MustCompile(`priority(-mappings.*)?$`), "only an application has a priority, given when it is submitted"},
	{regexp.MustCompile(`application-lifetime$`), "a queue has no time limit; a job can have --time-limit"},
	{regexp.MustCompile(`acl_administer_jobs$`), "YARN does not read it either; its name is acl_administer_queue"},
	{regexp.MustCompile(`\.user-settings\.|^yarn\.scheduler\.capacity\.user\.|^allocations/user `), "all users of a queue have the same limits"},
	{regexp.MustCompile(`intra-queue-preemption`), "Weft never preempts within a queue"},
	{regexp.MustCompile(`(?i)preempt|scheduler\.monitor\.`), "Weft preempts as soon as that lets an entitled request start, and has no such tuning"},
	{regexp.MustCompile(`reserv`), "Weft takes no bookings; it reserves nodes for starved requests by itself"},
	{regexp.MustCompile(`locality`), "there is one locality.delay, which is a time"},
	{regexp.MustCompile(`heartbeat|schedule-asynchronously|assignmultiple|max\.assign|continuous-scheduling|update-interval`), "Weft schedules when something changes, and not by heartbeats"},
	{regexp.MustCompile(`^yarn\.scheduler\.capacity\.root\.|^allocations/root`), "its queue does not exist, or such a queue has no such setting in Weft"},
}

func whyIgnored(name string) string {
	for _, reason := range reasons {
		if reason.names.MatchString(name) {
			return reason.why
		}
	}
	return "the cluster file has nothing like it"
}
