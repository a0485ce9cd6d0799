package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/hadoop/conf"
)

const fairDefaultQueue = "root.default"

// placementRule is one <rule> of the fair scheduler.
type placementRule struct {
	source *Setting
	name   string
	target string // empty if no mapping can stand for it
}

func (im *importer) loadPlacementRules(policy *conf.Element) (rules []placementRule) {
	for i, e := range policy.Children {
		name := e.Attributes["name"]
		s := im.add(e.File, e.Line, fmt.Sprintf("%s%s[%d] %s", allocationPrefix, policy.Name, i+1, name), e.Name)
		rules = append(rules, placementRule{s, name, placementTarget(e)})
	}
	return rules
}

func placementTarget(rule *conf.Element) string {
	parent := ""
	if len(rule.Children) > 0 {
		if parent = placementTarget(rule.Children[0]); parent == "" {
			return ""
		}
	}
	switch rule.Attributes["name"] {
	case "user", "nestedUserQueue":
		return under(parent, userVariable)
	case "primaryGroup":
		return under(parent, primaryGroupVariable)
	case "secondaryGroupExistingQueue":
		return under(parent, secondaryGroupVariable)
	case "default":
		return fromRoot(cmp.Or(strings.TrimSpace(rule.Attributes["queue"]), fairDefaultQueue))
	}
	return ""
}

func (a *allocations) usesDefaultQueue() bool {
	return a.policy == nil || slices.ContainsFunc(a.rules, func(rule placementRule) bool { return rule.target == fairDefaultQueue })
}

func (im *importer) importPlacementPolicy(a *allocations) {
	const byUser = fairPrefix + "user-as-default-queue"
	if a.policy == nil {
		if s := im.takeOr(byUser, "true"); im.isTrue(s) {
			im.mapTo(s, anyone, under("", userVariable))
		} else {
			s.keep("jobs that name no queue go to default")
		}
		return
	}
	im.take(byUser).ignore("queuePlacementPolicy takes its place")
	a.policy.keep("its %d rules are listed apart", len(a.rules))
	if len(a.rules) == 0 || a.rules[0].name != "specified" {
		a.policy.approximate(namedQueueWins)
	}
	for _, rule := range a.rules {
		switch s := rule.source; {
		case im.err != nil:
		case rule.name == "specified":
			s.approximate("a queue that a job names wins, but is never created")
		case rule.name == "reject":
			s.ignore(noRejection)
		case rule.target == "":
			s.ignore("no mapping is like it")
		default:
			im.mapTo(s, anyone, rule.target)
		}
	}
}
