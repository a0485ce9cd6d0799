package importer

import (
	"slices"
	"strings"

	"github.com/weft/weft/events"
)

const everyone = "*"

// importAccess carries over the ACLs. In YARN a grant on any queue above is
// enough, while in Weft a queue's own list of users replaces its parent's.
func (im *importer) importAccess() {
	root := im.root
	hasACL := func(q *queue) bool { return q.submit != nil || q.administer != nil }
	if !hasACL(root) && !slices.ContainsFunc(im.queues, hasACL) {
		return
	}
	if root.submit == nil {
		root.submit = im.add(byDefault, 0, "the root's submit ACL", everyone)
	}
	if root.administer == nil {
		im.add(byDefault, 0, "the root's administer ACL", everyone).ignore("YARN lets everyone administer, and so submit to, every queue; Weft does not")
	}
	im.grant(root, nil)
}

// grant takes the users that the queues above admit.
func (im *importer) grant(q *queue, above []string) {
	users, admins := im.parseACL(q.submit), im.parseACL(q.administer)
	if slices.Contains(above, everyone) && !slices.Contains(users, everyone) {
		q.submit.ignore("a queue above admits everyone, so it has no effect in YARN either")
	}
	own := union(above, users)
	if slices.Contains(admins, everyone) {
		own, admins = admins, nil
		q.administer.approximate("everyone may submit, but is not made an admin, since admins can read others' output")
	} else if len(admins) > 0 {
		q.administer.approximate("admins: %s, who can also read the output of others' work", describeList(admins))
	} else {
		q.administer.keep("no admins")
	}
	if q.submit != nil && q.submit.Outcome != Ignored {
		q.submit.keep("users: %s", describeList(own))
	}

	inherited := above
	if q.parent == im.root { // which has no place in a cluster file
		inherited, admins = []string{everyone}, union(im.root.config.Admins, admins)
	}
	if q.config.Admins = admins; !slices.Equal(own, inherited) {
		q.config.Users = &own
	}
	for _, child := range q.children {
		im.grant(child, own)
	}
}

func union(a, b []string) []string {
	all := append(append([]string{}, a...), b...)
	if slices.Contains(all, everyone) {
		return []string{everyone}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func describeList(list []string) string {
	if len(list) == 0 {
		return "none"
	}
	return strings.Join(list, ", ")
}

// parseACL reads users and then, after the first space, groups.
func (im *importer) parseACL(s *Setting) (entries []string) {
	if s == nil {
		return nil
	}
	users, groups, _ := strings.Cut(s.value, " ")
	if strings.TrimSpace(users) == everyone || strings.TrimSpace(groups) == everyone {
		return []string{everyone}
	}
	for _, user := range commaList(users) {
		entries = append(entries, im.entryFor(s, user, false)...)
	}
	for _, group := range commaList(groups) {
		entries = append(entries, im.entryFor(s, group, true)...)
	}
	return entries
}

// entryFor returns how a list names a user or a group, or nothing if it cannot.
func (im *importer) entryFor(s *Setting, name string, isGroup bool) []string {
	if (events.Identity{Role: events.RoleUser, Name: name}).Check() != nil {
		s.approximate("%.64q is not a name that Weft allows, and is left out", name)
		return nil
	}
	if !isGroup {
		return []string{name}
	}
	im.config.Groups[name] = []string{}
	s.approximate("groups are empty until you list their members or put them on tokens")
	return []string{"@" + name}
}
