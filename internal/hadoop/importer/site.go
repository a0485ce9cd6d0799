package importer

import (
	"strconv"
	"time"
)

// The range of times that a cluster file takes.
const (
	shortestTimeout = 200 * time.Millisecond
	longestTime     = 365 * 24 * time.Hour
)

func (im *importer) importSite() {
	im.alwaysOn("yarn.acl.enable", "the queues' users and admins are always enforced")
	im.alwaysOn("yarn.node-labels.enabled", "labels are always on")
	timeouts := &im.config.Timeouts
	im.importTimeout("yarn.nm.liveness-monitor.expiry-interval-ms", "node", &timeouts.Node)
	im.importTimeout("yarn.am.liveness-monitor.expiry-interval-ms", "master", &timeouts.Master)
	im.importTimeout("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "grant", &timeouts.Grant)
}

func (im *importer) alwaysOn(name, note string) {
	if s := im.take(name); im.isTrue(s) {
		s.keep("%s", note)
	} else {
		s.ignore("%s", note)
	}
}

func (im *importer) importTimeout(name, key string, into *time.Duration) {
	if s := im.take(name); s != nil {
		*into = im.importTime(s, "timeouts."+key, shortestTimeout)
	}
}

// importTime reads milliseconds, or a time with a unit.
func (im *importer) importTime(s *Setting, key string, shortest time.Duration) time.Duration {
	length, err := time.ParseDuration(s.text())
	if ms, notBare := strconv.ParseInt(s.text(), 10, 64); notBare == nil {
		length = time.Duration(min(max(ms, -1), longestTime.Milliseconds()+1)) * time.Millisecond
	} else if err != nil {
		im.refuse(s, "%.64q must be a number of milliseconds, or a time such as 15m", s.text())
	}
	allowed := min(max(length, shortest), longestTime)
	if s.keep("%s: %v", key, allowed); allowed != length {
		s.approximate("that is the nearest that Weft allows")
	}
	return allowed
}

// importPreemption also carries over that YARN does not preempt unless it is told to.
func (im *importer) importPreemption(scheduler scheduler) {
	const monitor = "yarn.resourcemanager.monitor.capacity.preemption."
	enable, grace, observeOnly := "yarn.resourcemanager.scheduler.monitor.enable", monitor+"max_wait_before_kill", monitor+"observe_only"
	if scheduler == fairScheduler {
		enable, grace = fairPrefix+"preemption", fairPrefix+"waitTimeBeforeKill"
	}
	switches := []*Setting{im.takeOr(enable, "false"), nil}
	if scheduler != fairScheduler {
		switches[1] = im.take(observeOnly)
	}
	enabled := im.isTrue(switches[0]) && !im.isTrue(switches[1])
	im.config.Preemption.Enabled = &enabled
	for _, s := range switches {
		s.keep("preemption.enabled: %v", enabled)
	}
	if s := im.take(grace); s != nil {
		im.config.Preemption.Grace = new(im.importTime(s, "preemption.grace", 0))
	}
}
