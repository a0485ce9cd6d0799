package importer

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/conf"
)

const capacityPrefix = "yarn.scheduler.capacity."

func capacityKey(q *queue, name string) string { return capacityPrefix + q.yarnPath + "." + name }

func (im *importer) importCapacityScheduler() {
	im.importCapacityTree(im.root)
	if im.root.isLeaf() && im.hasCapacitySettings() {
		im.addQueue(im.root, events.DefaultQueue, im.add(byDefault, 0, capacityKey(im.root, "queues"), events.DefaultQueue))
	}
	im.importLabelAccess(im.root, nil)
	im.importCapacities()
	im.importApplicationLimits()
	im.root.config.MasterPercent = im.importMasterShare(im.take(capacityPrefix + "maximum-am-resource-percent"))
	for _, q := range append([]*queue{im.root}, im.queues...) {
		q.submit = im.takeUntrimmed(capacityKey(q, "acl_submit_applications"))
		q.administer = im.takeUntrimmed(capacityKey(q, "acl_administer_queue"))
		im.importState(q)
		if s := im.take(capacityKey(q, "disable_preemption")); s != nil {
			im.importProtection(s, im.isTrue(s))
		}
		if q != im.root && q.isLeaf() {
			im.importCapacityLeaf(q)
		} else if s := im.take(capacityKey(q, "ordering-policy")); s.text() == "utilization" {
			s.keep("the queue with the smallest share for its weight goes first")
		} else {
			s.ignore("the queue with the smallest share for its weight always goes first")
		}
	}
	im.importCapacityMappings()

	if s := im.take(capacityPrefix + "resource-calculator"); strings.HasSuffix(s.text(), "DominantResourceCalculator") {
		s.keep("every type counts")
	} else {
		s.ignore("every type counts, so cores can run out before memory does")
	}
	if s := im.take(capacityPrefix + "node-locality-delay"); s != nil && im.count(s) <= 0 {
		im.config.Locality.Delay = new(time.Duration)
		s.keep("locality.delay: 0s")
	} else {
		s.approximate("the delay is a time and not a count of heartbeats; locality.delay keeps its default")
	}
}

func (im *importer) hasCapacitySettings() bool {
	return slices.ContainsFunc(im.properties.Properties, func(p *conf.Property) bool { return strings.HasPrefix(p.Name, capacityPrefix) })
}

func (im *importer) importCapacityTree(parent *queue) {
	s := im.take(capacityKey(parent, "queues"))
	im.addQueues(parent, commaList(s.text()), func(string) *Setting { return s })
	for _, child := range parent.children {
		im.importCapacityTree(child)
	}
}

func (im *importer) importState(q *queue) {
	s := im.take(capacityKey(q, "state"))
	stopped := im.oneOf(s, "running", "stopped", "draining") != "running" || q.parent == im.root && im.root.config.Stopped
	q.config.Stopped = q.config.Stopped || stopped
	s.keep("stopped: %v", stopped)
}

// importProtection reads whether a queue is exempt from preemption.
func (im *importer) importProtection(s *Setting, exempt bool) {
	switch {
	case !*im.config.Preemption.Enabled:
		s.ignore("preemption is off for all queues")
	case exempt:
		s.ignore("only a queue's guarantee is safe from preemption")
	default:
		s.keep("what it holds beyond its guarantee can be preempted")
	}
}

// importLabelAccess sets only leaves, because in YARN a queue may have more labels than its parent.
func (im *importer) importLabelAccess(q *queue, allowed *[]string) {
	s := im.takeUntrimmed(capacityKey(q, "accessible-node-labels"))
	labels := commaList(s.text())
	if s != nil && (q == im.root || slices.Contains(labels, everyone)) {
		allowed = nil
		s.keep("it may use every label")
	} else if s != nil {
		allowed = new(append([]string{}, labels...))
		s.keep("allowed_labels: %s", describeList(labels))
	}
	for _, label := range labels {
		if label != everyone {
			im.addLabel(s, label)
		}
	}
	if q.isLeaf() {
		q.config.AllowedLabels = allowed
	}
	for _, child := range q.children {
		im.importLabelAccess(child, allowed)
	}
}

// addLabel defines a label. Whether it is shared is in YARN's store, and not in its files.
func (im *importer) addLabel(s *Setting, label string) {
	if _, known := im.config.Labels[label]; known {
		return
	}
	im.config.Labels[label] = events.LabelConfig{}
	if err := (&events.AddLabels{Labels: im.config.Labels}).Check(); err != nil {
		im.refuse(s, "%v", err)
		delete(im.config.Labels, label)
		return
	}
	im.add(byDefault, 0, "label "+label, label).approximate(`it is exclusive and has no nodes, since YARN stores both facts elsewhere; see "weft label"`)
}

func (im *importer) importApplicationLimits() {
	const refuses = "applications beyond it wait, and are not refused"
	take := func(name string, refusing bool) int {
		s := im.take(name)
		limit := im.importRunning(s, "max_running")
		if refusing && limit > 0 && limit < events.MaxLiveApps {
			s.approximate(refuses)
		}
		return limit
	}
	parallel, perLeaf := take(capacityPrefix+"max-parallel-apps", false), take(capacityPrefix+"global-queue-max-application", true)
	inAll := -1
	if s := im.take(capacityPrefix + "maximum-applications"); s != nil {
		inAll = im.count(s)
		s.approximate("leaves without a limit get their part of it as max_running; " + refuses)
	}
	for _, q := range im.queues {
		limit := &q.config.MaxRunning
		q.limitRunning(limit, firstLimit(take(capacityKey(q, "max-parallel-apps"), false), parallel))
		if q.isLeaf() {
			part := inAll
			if inAll > 0 {
				part = int(max(min(math.Round(float64(inAll)*q.fraction), events.MaxLiveApps), 1))
			}
			q.limitRunning(limit, firstLimit(take(capacityKey(q, "maximum-applications"), true), perLeaf, part))
		}
	}
	im.importUserRunning(im.take(capacityPrefix + "user.max-parallel-apps"))
}

func (im *importer) importCapacityLeaf(q *queue) {
	q.config.MasterPercent = im.importMasterShare(im.take(capacityKey(q, "maximum-am-resource-percent")))
	if sh := q.peek(unlabelled); *im.config.Preemption.Enabled && len(sh.guarantee) == 0 && sh.guaranteedBy != nil && sh.weight != decimal(lightest) {
		q.config.PreemptForShare = true
		sh.guaranteedBy.approximate("preempt_for_share stands in for it")
	}
	im.importUserLimitFactor(q)

	usersShare := false
	for _, name := range []string{"auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled"} {
		if s := im.take(capacityKey(q, name)); im.isTrue(s) {
			usersShare = true
			s.approximate("Weft creates no queues; this one is a leaf in which users share equally")
		}
	}
	if s := im.takeForLeaf(q, "minimum-user-limit-percent"); s != nil && im.number(s, 0, 100) < 100 {
		usersShare = true
		s.approximate("order: fair, in which users share equally however many they are")
	} else {
		s.keep("the queue's order alone decides between users")
	}
	policy := im.takeOr(capacityKey(q, "ordering-policy"), "fifo")
	switch name := strings.ToLower(policy.text()); {
	case strings.HasPrefix(name, "fifo") && !usersShare:
		q.config.Order = events.FIFOOrder
		policy.keep("order: fifo")
	case strings.HasPrefix(name, "fifo"):
		policy.approximate("order: fair, because its users are to share it")
	default:
		policy.approximate(fairBetweenUsers)
	}
}

const fairBetweenUsers = "order: fair, which shares between users first and then between their applications"

// takeForLeaf returns a leaf's own setting, or the one for all leaves.
func (im *importer) takeForLeaf(q *queue, name string) *Setting {
	own, usual := im.take(capacityKey(q, name)), im.take(capacityPrefix+name)
	usual.keep("for leaves that have none of their own")
	return cmp.Or(own, usual)
}

func (im *importer) importUserLimitFactor(q *queue) {
	s := im.takeForLeaf(q, "user-limit-factor")
	if s == nil {
		return
	}
	guarantee := q.peek(unlabelled).guarantee
	switch factor := im.number(s, -1, 1e9); {
	case factor < 0, factor*q.fraction >= 1 && !q.absolute:
		s.keep("one user may fill the queue")
	case len(guarantee) == 0:
		s.ignore("one user may fill the queue: a multiple of its guarantee %s and a capacity above 0", needsSize)
	default:
		q.config.UserMax = im.format(guarantee.times(factor))
		s.keep("user_max: %s", im.describe(guarantee.times(factor)))
	}
}
