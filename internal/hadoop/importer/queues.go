package importer

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/events"
)

// queue is a queue of either scheduler on its way into the cluster file.
type queue struct {
	yarnName, yarnPath string // such as "b" and "root.a.b"
	name, path         string // such as "b" and "a.b"
	parent             *queue
	children           []*queue

	config             events.QueueConfig // but for its shares and children
	shares             map[string]*share  // by label
	submit, administer *Setting           // its ACLs

	fraction float64 // of what all queues have, by the capacity scheduler's weights
	absolute bool    // its capacity, or one above, is an amount; so the queues may not have the whole cluster
}

func newRoot() *queue { return &queue{yarnName: "root", yarnPath: "root", fraction: 1} }

func (q *queue) isLeaf() bool { return len(q.children) == 0 }

func (q *queue) child(yarnName string) *queue {
	if i := slices.IndexFunc(q.children, func(c *queue) bool { return c.yarnName == yarnName }); i >= 0 {
		return q.children[i]
	}
	return nil
}

// addQueues gives a parent the children that it lacks. Those whose names Weft
// allows go first, so that no other is renamed to theirs.
func (im *importer) addQueues(parent *queue, names []string, declared func(name string) *Setting) {
	for _, allowed := range []bool{true, false} {
		for _, name := range names {
			if im.err == nil && (allowedName(name) == name) == allowed && parent.child(name) == nil {
				im.addQueue(parent, name, declared(name))
			}
		}
	}
}

func (im *importer) addQueue(parent *queue, yarnName string, declared *Setting) *queue {
	q := &queue{yarnName: yarnName, yarnPath: parent.yarnPath + "." + yarnName, name: allowedName(yarnName), parent: parent}
	for n := 2; slices.ContainsFunc(parent.children, func(c *queue) bool { return c.name == q.name }); n++ {
		suffix := fmt.Sprint("-", n)
		q.name = fmt.Sprintf("%.*s%s", longestName-len(suffix), allowedName(yarnName), suffix)
	}
	q.path = strings.TrimPrefix(parent.path+"."+q.name, ".")
	parent.children, im.queues = append(parent.children, q), append(im.queues, q)
	if declared != nil && (len(im.queues) > events.MaxQueues || strings.Count(q.path, ".") >= events.MaxQueueDepth) {
		im.refuse(declared, "a cluster can have %d queues, %d deep", events.MaxQueues, events.MaxQueueDepth)
	}
	if q.name == yarnName {
		declared.keep("queue %s", q.path)
	} else {
		declared.approximate("%.64q is not a name that Weft allows, so jobs must ask for %s", yarnName, q.path)
	}
	return q
}

const longestName = events.MaxName / events.MaxQueueDepth * 2

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func allowedName(name string) string {
	name = strings.TrimLeft(notInNames.ReplaceAllString(name, "_"), "_-")
	return cmp.Or(name[:min(len(name), longestName)], "queue")
}

// limitRunning lowers a limit on applications, in which Weft reads 0 as none.
func (q *queue) limitRunning(limit *int, to int) {
	if to == 0 {
		q.config.Stopped = true
	} else if to > 0 && to < events.MaxLiveApps {
		*limit = min(cmp.Or(*limit, to), to)
	}
}

// importRunning reads a limit on running applications, or -1 if there is none.
func (im *importer) importRunning(s *Setting, key string) int {
	if s == nil {
		return -1
	}
	limit := im.count(s)
	if limit < 0 || limit >= events.MaxLiveApps {
		s.keep("no limit")
	} else if limit > 0 {
		s.keep("%s: %d", key, limit)
	} else {
		s.approximate("a limit of 0 makes a queue stopped")
	}
	return limit
}

// importUserRunning reads a limit that YARN sets on each user's applications in the whole cluster.
func (im *importer) importUserRunning(s *Setting) {
	limit := im.importRunning(s, "user_max_running")
	for _, q := range im.root.children {
		q.limitRunning(&q.config.UserMaxRunning, limit)
		if q.config.UserMaxRunning > 0 {
			s.approximate("it counts in each leaf, and not over the cluster")
		}
	}
}

// importMasterShare turns a fraction into a percentage, or 0 if it is not set.
func (im *importer) importMasterShare(s *Setting) int {
	if s == nil {
		return 0
	}
	percent := 100
	if fraction := im.number(s, -1, 100); fraction >= 0 {
		percent = min(max(int(math.Round(fraction*100)), 1), 100)
	}
	s.approximate("master_percent: %d, of the queue's maximum and not of its share", percent)
	return percent
}

// writeQueues puts the tree into the cluster file.
func (im *importer) writeQueues() {
	im.writeMasterPercent()
	im.fitGuarantees()
	im.config.Queues = im.childConfigs(im.root)
}

// writeMasterPercent makes the top of the file the largest of all, because that also caps the cluster.
func (im *importer) writeMasterPercent() {
	const weftDefault = 50
	usual := cmp.Or(im.root.config.MasterPercent, weftDefault)
	top := usual
	for _, q := range im.queues {
		top = max(top, q.config.MasterPercent)
	}
	for _, q := range im.root.children {
		if top != usual {
			q.config.MasterPercent = cmp.Or(q.config.MasterPercent, usual)
		}
	}
	if top != weftDefault {
		im.config.MasterPercent = top
	}
}

func (im *importer) childConfigs(parent *queue) events.Map[events.QueueConfig] {
	configs := events.Map[events.QueueConfig]{}
	for _, q := range parent.children {
		config := q.config
		config.Share, config.Labels = im.writeShares(q)
		config.Queues = im.childConfigs(q)
		configs[q.name] = config
	}
	return configs
}

// firstLimit returns the first limit that is set, or -1.
func firstLimit(limits ...int) int {
	if i := slices.IndexFunc(limits, func(limit int) bool { return limit >= 0 }); i >= 0 {
		return limits[i]
	}
	return -1
}
