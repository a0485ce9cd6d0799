package importer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

func (im *importer) importProfiles() {
	const prefix = "yarn.resourcemanager.resource-profiles."
	im.alwaysOn(prefix+"enabled", "profiles are always on")
	path := im.find(im.take(prefix+"source-file"), "resource-profiles.json")
	var profiles map[string]json.RawMessage
	if path == "" || !im.readJSON(path, &profiles) {
		return
	}
	im.config.Profiles = events.Map[resources.Amounts]{}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		s := im.add(path, 0, "profiles/"+name, string(profiles[name]))
		var given map[string]json.RawMessage
		if json.Unmarshal(profiles[name], &given) != nil || given == nil {
			s.ignore("it is not an object, so YARN skips it too")
		} else if err := applyToEmptyCluster(events.Config{Profiles: events.Map[resources.Amounts]{name: {}}}); err != nil {
			s.ignore("%v", err)
		} else {
			im.config.Profiles[name] = im.importProfile(s, given)
		}
	}
}

func (im *importer) importProfile(s *Setting, given map[string]json.RawMessage) resources.Amounts {
	size := amounts{}
	for _, yarnName := range slices.Sorted(maps.Keys(given)) {
		name, text := weftTypeName(yarnName), strings.Trim(string(given[yarnName]), `" `)
		size[name] = im.parseAmount(s, name, text)
		if name == "memory" && strings.Trim(text, "0123456789.") != "" && !strings.HasSuffix(text, "Mi") {
			s.approximate("the unit of %s counts, although YARN threw it away", text)
		}
	}
	s.keep("%s", im.describe(size))
	return im.format(size)
}
