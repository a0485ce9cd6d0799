package fsm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func unknownLabel(s *state.State, label string) error {
	var names []string
	for id, partition := range s.Partitions() {
		if id != state.DefaultPartition {
			names = append(names, partition.Label)
		}
	}
	if names == nil {
		names = []string{"none"}
	}
	return events.Refuse(events.Invalid, "there is no label %q; this cluster has %s", label, strings.Join(names, ", ")).About(events.AboutLabel)
}

func (m *Machine) addLabels(labels events.Map[events.LabelConfig]) error {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if id, found := m.s.PartitionNamed(name); found && m.s.Partition(id).Shared != labels[name].Shared {
			return events.Refuse(events.Conflict, "label %s exists with shared: %v; the cluster file can change that", name, !labels[name].Shared)
		}
	}
	if err := m.checkRoomForLabels(labels); err != nil {
		return err
	}
	m.defineLabels(labels)
	return nil
}

func (m *Machine) checkRoomForLabels(labels events.Map[events.LabelConfig]) error {
	total := m.s.LabelCount()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if _, found := m.s.PartitionNamed(name); !found {
			total++
		}
	}
	if total > events.MaxLabels {
		return events.Refuse(events.TooLarge, "that would make %d labels; the limit is %d", total, events.MaxLabels)
	}
	return nil
}

func (m *Machine) defineLabels(labels events.Map[events.LabelConfig]) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		m.s.DefineLabel(name, labels[name].Shared)
	}
}

func (m *Machine) removeLabels(labels []string) error {
	for _, name := range labels {
		if _, found := m.s.PartitionNamed(name); !found {
			return unknownLabel(m.s, name)
		}
		for _, queue := range m.s.Config.Queues {
			if slices.Contains(labelsOf(&queue), name) {
				return events.Refuse(events.Conflict, "label %s cannot be removed while queue %s names it", name, queue.Path)
			}
		}
	}
	for _, name := range labels {
		if id, found := m.s.PartitionNamed(name); found {
			m.s.RemoveLabel(id)
		}
	}
	for _, request := range m.s.Requests.All() {
		if request.Want > 0 && slices.Contains(labels, request.Shape.Label) {
			m.note("", fmt.Sprintf("application %d asks for label %s, and will wait until it is added again", request.App, request.Shape.Label))
		}
	}
	return nil
}

func (m *Machine) setLabels(byNode map[string]string) error {
	// In this order a host comes before its agents, so both can be set at once.
	names := slices.Sorted(maps.Keys(byNode))
	for _, name := range names {
		if _, found := m.s.PartitionNamed(byNode[name]); !found {
			return events.Within(name, unknownLabel(m.s, byNode[name]))
		}
	}
	if err := m.checkRoomForSettings(len(names)); err != nil {
		return err
	}
	for _, name := range names {
		for _, agent := range m.agentSettings(name) {
			agent.HasLabel, agent.Label = false, ""
			m.s.PutSetting(agent)
		}
		setting := m.s.Setting(name)
		setting.HasLabel, setting.Label = true, byNode[name]
		m.putSetting(setting)
	}
	return nil
}

func (m *Machine) agentSettings(host string) (settings []state.Setting) {
	for setting := range m.s.Settings.From(state.Setting{Name: host + ":"}) {
		if !strings.HasPrefix(setting.Name, host+":") {
			break
		}
		settings = append(settings, setting)
	}
	return settings
}

func (m *Machine) setAttributes(e *events.SetAttributes) error {
	setting := m.s.Setting(e.Node)
	attributes := map[string]string{}
	maps.Copy(attributes, setting.Attributes)
	maps.Copy(attributes, e.Attributes)
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	if len(attributes) > events.MaxAttributes {
		return events.Refuse(events.TooLarge, "%s would have %d attributes; the limit is %d", e.Node, len(attributes), events.MaxAttributes)
	}
	if err := m.checkRoomForSettings(1); err != nil {
		return err
	}
	setting.Attributes = attributes
	m.putSetting(setting)
	return nil
}

func (m *Machine) checkRoomForSettings(more int) error {
	if limit := 2 * events.MaxNodes; m.s.Settings.Len()+more > limit {
		return events.Refuse(events.TooLarge, "labels and attributes can be set for %d names", limit)
	}
	return nil
}

func (m *Machine) putSetting(setting state.Setting) {
	m.s.PutSetting(setting)
	if len(m.s.NodesAt(setting.Name)) == 0 {
		m.note("", setting.Name+" has not registered; this applies when it does")
	}
}
