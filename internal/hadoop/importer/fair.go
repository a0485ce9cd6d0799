package importer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/conf"
)

const (
	fairPrefix = "yarn.scheduler.fair."
	// An allocation file's elements are settings such as allocations/root.a/weight.
	allocationPrefix = "allocations/"
	longestYARNPath  = 1024
)

// allocations is what of an allocation file is not a plain setting.
type allocations struct {
	children map[string][]string // by the path of a queue
	policy   *Setting
	rules    []placementRule
}

func fairKey(q *queue, name string) string { return allocationPrefix + q.yarnPath + "/" + name }

// loadAllocations enters the allocation file in the table of settings, or returns nil.
func (im *importer) loadAllocations(chosen scheduler) *allocations {
	var named *Setting
	if chosen == "" || chosen == fairScheduler { // otherwise the name may be stale
		named = im.take(fairPrefix + "allocation.file")
	}
	path := im.find(named, "fair-scheduler.xml")
	if path == "" {
		return nil
	}
	top, err := conf.ReadXML(path, "allocations")
	if im.fail(err); err != nil {
		return nil
	}
	a := &allocations{children: map[string][]string{}}
	im.loadElements(a, top, "")
	return a
}

// loadElements reads what is in a queue or, with no path, at the top of the file.
func (im *importer) loadElements(a *allocations, parent *conf.Element, path string) {
	prefix := strings.TrimSuffix(allocationPrefix+path, "/") + "/"
	for _, e := range parent.Children {
		switch name := strings.TrimSpace(e.Attributes["name"]); e.Name {
		case "allocations": // an included file
			im.loadElements(a, e, path)
		case "queue", "pool":
			im.loadQueue(a, e, path, name)
		case "user":
			for _, limit := range e.Children {
				im.add(limit.File, limit.Line, fmt.Sprintf("%suser %.255s/%s", prefix, name, limit.Name), limit.Text)
			}
		case "queuePlacementPolicy":
			a.policy, a.rules = im.add(e.File, e.Line, prefix+e.Name, e.Name), im.loadPlacementRules(e)
		case "aclSubmitApps", "aclAdministerApps": // an empty one admits nobody
			im.add(e.File, e.Line, prefix+e.Name, cmp.Or(e.Text, " "))
		default:
			im.add(e.File, e.Line, prefix+e.Name, strings.TrimSpace(e.Text))
		}
	}
}

func (im *importer) loadQueue(a *allocations, e *conf.Element, parent, name string) {
	path := "root"
	switch {
	case name == "":
		im.fail(e.Errorf("the queue has no name"))
	case len(parent)+len(name) > longestYARNPath:
		im.fail(e.Errorf("the queue's path is longer than %d bytes", longestYARNPath))
	case strings.Contains(name, "."):
		im.fail(e.Errorf("the queue's name %.64q has a dot, which YARN refuses too; nest the queues", name))
	case parent != "" || !strings.EqualFold(name, path):
		parent = cmp.Or(parent, path)
		path = parent + "." + name
		a.children[parent] = append(a.children[parent], name)
		im.add(e.File, e.Line, allocationPrefix+path, cmp.Or(e.Attributes["type"], "queue"))
	}
	im.loadElements(a, e, path)
}

func (im *importer) importFairScheduler(a *allocations) {
	a = cmp.Or(a, &allocations{})
	im.importFairTree(a, im.root)
	if im.root.child(events.DefaultQueue) == nil && (a.usesDefaultQueue() || im.root.isLeaf()) {
		im.addQueue(im.root, events.DefaultQueue, im.add(byDefault, 0, allocationPrefix+"root.default", "queue"))
	}
	usual := func(name string) *Setting { return im.take(allocationPrefix + name) }
	running := im.importRunning(usual("queueMaxAppsDefault"), "max_running")
	most := im.importFairMax(usual("queueMaxResourcesDefault"))
	order := im.importFairOrder(cmp.Or(usual("defaultQueueSchedulingPolicy"), usual("defaultQueueSchedulingMode")))
	im.root.config.MasterPercent = im.importMasterShare(usual("queueMaxAMShareDefault"))
	im.importUserRunning(usual("userMaxAppsDefault"))
	preemptsForShare := im.importFairPreemption(usual("defaultMinSharePreemptionTimeout"), cmp.Or(usual("defaultFairSharePreemptionTimeout"), usual("fairSharePreemptionTimeout")))

	for _, q := range append([]*queue{im.root}, im.queues...) {
		own := func(name string) *Setting { return im.take(fairKey(q, name)) }
		q.submit, q.administer = im.takeUntrimmed(fairKey(q, "aclSubmitApps")), im.takeUntrimmed(fairKey(q, "aclAdministerApps"))
		q.config.PreemptForShare = im.importFairPreemption(own("minSharePreemptionTimeout"), own("fairSharePreemptionTimeout")) ||
			q.parent == im.root && (preemptsForShare || im.root.config.PreemptForShare)
		if s := own("allowPreemptionFrom"); s != nil {
			im.importProtection(s, !im.isTrue(s))
		}
		if policy := cmp.Or(own("schedulingPolicy"), own("schedulingMode")); q.isLeaf() {
			q.config.Order = cmp.Or(im.importFairOrder(policy), order)
			q.config.MasterPercent = im.importMasterShare(own("maxAMShare"))
		} else if strings.EqualFold(policy.text(), "drf") {
			policy.keep("queues take turns by dominant share")
		} else {
			policy.approximate("queues take turns by dominant share, and not by memory alone")
		}
		if q == im.root {
			own("weight").keep("the root has everything")
			continue
		}
		q.limitRunning(&q.config.MaxRunning, firstLimit(im.importRunning(own("maxRunningApps"), "max_running"), running))
		im.importFairShare(q, most)
	}
	im.importPlacementPolicy(a)
	if s := im.take(fairPrefix + "locality-delay-node-ms"); s != nil {
		im.config.Locality.Delay = new(im.importTime(s, "locality.delay", 0))
	}
}

func (im *importer) importFairTree(a *allocations, parent *queue) {
	im.addQueues(parent, a.children[parent.yarnPath], func(name string) *Setting {
		return im.of(im.properties.InForce(allocationPrefix + parent.yarnPath + "." + name))
	})
	for _, q := range parent.children {
		im.importFairTree(a, q)
		if s := im.take(allocationPrefix + q.yarnPath); s.text() == "parent" && q.isLeaf() {
			s.approximate("Weft creates no queues under it; it is a leaf in which users share equally")
		}
	}
}

func (im *importer) importFairShare(q *queue, usualMax amounts) {
	sh := q.in(unlabelled)
	if s := im.take(fairKey(q, "weight")); s != nil {
		sh.setWeight(s, im.number(s, 0, 1e12))
	}
	if s := im.take(fairKey(q, "minResources")); s != nil {
		least, complete := im.resolve(s, im.parseClaim(s, s.text()), im.cluster)
		if im.setGuarantee(sh, s, least); !complete {
			s.ignore("the guarantee is lost: a percentage %s", needsSize)
		} else if len(sh.guarantee) == 0 {
			s.keep("no guarantee")
		}
	}
	sh.max = usualMax
	if s := im.take(fairKey(q, "maxResources")); s != nil {
		sh.max = im.importFairMax(s)
	}
}

func (im *importer) importFairMax(s *Setting) amounts {
	if s == nil {
		return nil
	}
	return im.importMax(s, im.parseClaim(s, s.text()), im.cluster, needsSize)
}

func (im *importer) importFairOrder(s *Setting) events.Order {
	switch name := strings.ToLower(s.text()); {
	case s == nil:
		return ""
	case name == "fifo" || strings.HasSuffix(name, ".fifopolicy"):
		s.keep("order: fifo")
		return events.FIFOOrder
	}
	s.approximate(fairBetweenUsers)
	return events.FairOrder
}

// importFairPreemption reads the two timeouts, and reports whether a queue preempts for its fair share.
func (im *importer) importFairPreemption(forGuarantee, forShare *Setting) bool {
	if !*im.config.Preemption.Enabled {
		forGuarantee.ignore("preemption is off for all queues")
		forShare.ignore("preemption is off for all queues")
		return false
	}
	forGuarantee.approximate("every queue preempts for its guarantee, with no timeout")
	if forShare == nil || im.count(forShare) < 0 {
		return false
	}
	forShare.approximate("preempt_for_share: true, with no timeout")
	return true
}
