package importer

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weft/weft/events"
)

// The range of weights that a cluster file takes.
const (
	lightest = 0.001
	heaviest = 1e6
)

const (
	unlabelled = ""
	needsSize  = "needs --cluster-size"
)

// share is a queue's claim on one partition.
type share struct {
	weight         string
	guarantee, max amounts
	guaranteedBy   *Setting
}

func (q *queue) in(label string) *share {
	if q.shares == nil {
		q.shares = map[string]*share{}
	}
	if q.shares[label] == nil {
		q.shares[label] = &share{}
	}
	return q.shares[label]
}

func (sh *share) setWeight(s *Setting, weight float64) {
	allowed := min(max(weight, lightest), heaviest)
	sh.weight = decimal(allowed)
	if s.keep("weight: %s", sh.weight); allowed != weight {
		s.approximate("that is the nearest that Weft allows")
	}
}

func (im *importer) setGuarantee(sh *share, s *Setting, guarantee amounts) {
	sh.guarantee, sh.guaranteedBy = maps.Clone(guarantee), s
	maps.DeleteFunc(sh.guarantee, func(_ string, amount float64) bool { return amount == 0 })
	if len(sh.guarantee) > 0 {
		s.keep("guarantee: %s", im.describe(sh.guarantee))
	}
}

// importMax reads a maximum whose percentages are of a whole.
func (im *importer) importMax(s *Setting, c claim, whole amounts, whyLost string) amounts {
	maps.DeleteFunc(c, func(_ string, p portion) bool { return p == portion{100, percent} || p.number >= endless })
	if len(c) == 0 {
		s.keep("no max of its own")
		return nil
	}
	most, complete := im.resolve(s, c, whole)
	if len(most) > 0 {
		s.keep("max: %s", im.describe(most))
	}
	if !complete {
		s.ignore("the limit is lost: a percentage %s", whyLost)
	}
	return most
}

// fitGuarantees lowers the guarantees that YARN takes although it could never
// honour them, and that Weft would refuse.
func (im *importer) fitGuarantees() {
	for _, label := range append(slices.Sorted(maps.Keys(im.config.Labels)), unlabelled) {
		for _, name := range slices.Sorted(maps.Keys(im.types)) {
			im.fit(im.root, label, name, math.Inf(1))
		}
	}
}

func (im *importer) fit(q *queue, label, name string, room float64) {
	sh, t := q.peek(label), im.types[name]
	for _, most := range []amounts{sh.max, q.peek(unlabelled).max} {
		if amount, limited := most[name]; limited {
			room = min(room, amount)
		}
	}
	if own := sh.guarantee[name]; own > 0 {
		if own > room && t.format(own) != t.format(room) {
			sh.guaranteedBy.approximate("%s is lowered to %s, to fit its max and the queues above it", name, t.format(room))
		}
		room = min(room, own)
		sh.guarantee[name] = room
	}
	below := q.promisedBelow(label, name)
	for _, child := range q.children {
		part := math.Inf(1)
		if below > room {
			part = math.Floor(child.promised(label, name) * room / below)
		}
		im.fit(child, label, name, part)
	}
}

// peek returns a queue's share without giving it one.
func (q *queue) peek(label string) *share { return cmp.Or(q.shares[label], &share{}) }

func (q *queue) promised(label, name string) float64 {
	return max(math.Floor(q.peek(label).guarantee[name]), q.promisedBelow(label, name))
}

func (q *queue) promisedBelow(label, name string) (sum float64) {
	for _, child := range q.children {
		sum += child.promised(label, name)
	}
	return sum
}

func (im *importer) writeShares(q *queue) (events.Share, events.Map[events.Share]) {
	write := func(sh *share) events.Share {
		return events.Share{Weight: sh.weight, Guarantee: im.format(sh.guarantee), Max: im.format(sh.max)}
	}
	anywhere, byLabel := write(q.peek(unlabelled)), events.Map[events.Share]{}
	for label := range im.config.Labels {
		written := write(q.peek(label))
		for name := range anywhere.Guarantee { // in Weft it would hold in every partition
			written.Guarantee[name] = cmp.Or(written.Guarantee[name], "0")
		}
		if written.Weight != "" || len(written.Guarantee)+len(written.Max) > 0 {
			byLabel[label] = written
		}
	}
	return anywhere, byLabel
}
