package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

func (im *importer) importCapacityMappings() {
	if s := im.take(capacityPrefix + "queue-mappings-override.enable"); im.isTrue(s) {
		s.ignore(namedQueueWins)
	} else {
		s.keep("a queue that a job names wins")
	}
	format := im.take(capacityPrefix + "mapping-rule-format")
	format.keep("the rules in this format are read")
	list := im.take(capacityPrefix + "queue-mappings")
	if im.oneOf(format, "legacy", "json") == "json" {
		list.ignore("mapping-rule-format is json")
		im.importJSONRules()
		return
	}
	for _, rule := range commaList(list.text()) {
		parts := strings.Split(rule, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) != 3 || parts[0] != "u" && parts[0] != "g" {
			im.refuse(list, "%.64q must be u:USER:QUEUE or g:GROUP:QUEUE", rule)
		}
		if im.err != nil {
			return
		}
		who := audience{parts[1], parts[0] == "g"}
		if who == (audience{name: userVariable}) {
			who = anyone
		}
		im.mapTo(list, who, parts[2])
	}
}

type jsonRule struct{ Type, Matches, Policy, ParentQueue, CustomPlacement, Value, FallbackResult string }

func (im *importer) importJSONRules() {
	var document struct{ Rules []jsonRule }
	source := im.take(capacityPrefix + "mapping-rule-json")
	if source != nil {
		if err := json.Unmarshal([]byte(source.value), &document); err != nil {
			im.refuse(source, "%s", describeJSONError(source.value, err))
		}
	} else if source = im.take(capacityPrefix + "mapping-rule-json-file"); source != nil {
		if path := im.find(source, ""); path != "" {
			im.readJSON(path, &document)
		}
	}
	source.keep("its %d rules are listed apart", len(document.Rules))
	defaultQueue := "root.default"
	for i, rule := range document.Rules {
		if im.err != nil {
			return
		}
		s := im.add(source.File, source.Line, fmt.Sprintf("%s[%d]", source.Name, i+1), rule.Policy)
		who := audience{rule.Matches, rule.Type == "group"}
		target := map[string]string{
			"defaultQueue":       defaultQueue,
			"custom":             rule.CustomPlacement,
			"user":               strings.TrimPrefix(rule.ParentQueue+"."+userVariable, "."),
			"primaryGroup":       strings.TrimPrefix(rule.ParentQueue+"."+primaryGroupVariable, "."),
			"secondaryGroup":     strings.TrimPrefix(rule.ParentQueue+"."+secondaryGroupVariable, "."),
			"primaryGroupUser":   under(rule.ParentQueue, primaryGroupVariable+"."+userVariable),
			"secondaryGroupUser": under(rule.ParentQueue, secondaryGroupVariable+"."+userVariable),
		}[rule.Policy]
		switch {
		case rule.Policy == "reject":
			s.ignore(noRejection)
		case rule.Type != "user" && rule.Type != "group":
			s.ignore("a mapping goes by user or group, and by nothing else")
		case rule.Policy == "specified" || target == "%specified":
			s.keep("a queue that a job names wins")
		case rule.Policy == "setDefaultQueue" && who == anyone:
			defaultQueue = cmp.Or(rule.Value, defaultQueue)
			s.keep("later rules take %s as the default", defaultQueue)
		case target == "":
			s.ignore("no mapping is like the policy %.64q", rule.Policy)
		default:
			im.mapTo(s, who, strings.Replace(target, "%default", defaultQueue, 1))
		}
		if rule.FallbackResult == "reject" {
			s.ignore(noRejection)
		}
	}
	if len(document.Rules) > 0 && document.Rules[0].Policy != "specified" {
		source.approximate(namedQueueWins)
	}
}
