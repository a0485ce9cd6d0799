package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/events"
)

// What a rule's target may have in place of a queue's name.
const (
	userVariable           = "%user"
	primaryGroupVariable   = "%primary_group"
	secondaryGroupVariable = "%secondary_group"
)

const (
	namedQueueWins = "WIDER: a job may name any queue whose users include its owner"
	noRejection    = "WIDER: no mapping rejects a job; only a queue's users keep people out"
)

// audience is whom a rule applies to.
type audience struct {
	name    string // or everyone
	isGroup bool
}

var anyone = audience{name: everyone}

// mapTo adds the mappings for one rule of either scheduler. A target with
// variables gives a mapping for each leaf that it can stand for, so that a user
// who has no such queue goes on to the next rule, as in YARN.
func (im *importer) mapTo(s *Setting, who audience, target string) {
	if who != anyone && !who.isGroup {
		target = strings.ReplaceAll(target, userVariable, strings.ReplaceAll(who.name, ".", "_dot_"))
	}
	pattern := strings.Split(target, ".")
	leaves := im.leavesLike(pattern)
	if last := len(pattern) - 1; len(leaves) == 0 && last > 0 && !strings.Contains(strings.Join(pattern[:last], "."), "%") {
		if leaves = im.leavesLike(pattern[:last]); len(leaves) == 1 {
			pattern = pattern[:last]
			s.approximate("Weft creates no queues, so they share the one above")
		} else {
			leaves = nil
		}
	}
	variable := slices.Index(pattern, userVariable)
	if variable < 0 {
		variable = slices.IndexFunc(pattern, isVariable)
	}
	switch {
	case len(leaves) == 0:
		s.ignore("no leaf is like %.200s, and Weft creates no queues", target)
	case variable < 0 && len(leaves) > 1:
		s.ignore("several leaves are called %.200s", target)
	case variable < 0:
		im.addMapping(s, who, leaves[0].path)
	case who == anyone:
		for _, leaf := range leaves {
			names := strings.Split(leaf.yarnPath, ".")
			name := strings.ReplaceAll(names[len(names)-len(pattern)+variable], "_dot_", ".")
			im.addMapping(s, audience{name, pattern[variable] != userVariable}, leaf.path)
		}
		s.approximate("only queues that exist now are mapped")
	case variable == len(pattern)-1 && pattern[variable] == userVariable && !slices.ContainsFunc(pattern[:variable], isVariable):
		im.addMapping(s, who, strings.TrimSuffix(leaves[0].path, leaves[0].name)+userVariable)
		s.approximate("members with no such queue must name another")
	default:
		s.ignore("a mapping cannot depend on a user's other groups")
	}
}

func isVariable(name string) bool {
	return name == userVariable || name == primaryGroupVariable || name == secondaryGroupVariable
}

// leavesLike returns the leaves whose paths end in a pattern.
func (im *importer) leavesLike(pattern []string) (leaves []*queue) {
	for _, leaf := range im.queues {
		q, matches := leaf, leaf.isLeaf()
		for _, name := range slices.Backward(pattern) {
			if matches = matches && q != nil && (name == q.yarnName || isVariable(name) && q != im.root); matches {
				q = q.parent
			}
		}
		// The default queue is nobody's own.
		if matches && (leaf.path != events.DefaultQueue || !isVariable(pattern[len(pattern)-1])) {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

// maxMappings is more than fit in one call.
const maxMappings = events.MaxCallBytes / 16

func (im *importer) addMapping(s *Setting, who audience, path string) {
	users := []string{everyone}
	if who.name != everyone {
		users = im.entryFor(s, who.name, who.isGroup)
	}
	if len(im.config.Mappings) == maxMappings {
		im.refuse(s, "the rules come to more than %d mappings", maxMappings)
	} else if users != nil {
		im.config.Mappings = append(im.config.Mappings, events.Mapping{Users: users, Queue: path})
		s.keep("%s to %s", users[0], path)
	}
}

// under returns the target for a queue of a parent that may not be given.
func under(parent, name string) string { return cmp.Or(parent, "root") + "." + name }

// fromRoot completes a path that may leave out the root.
func fromRoot(path string) string {
	if path == "root" || strings.HasPrefix(path, "root.") {
		return path
	}
	return "root." + path
}
