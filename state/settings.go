package state

import (
	"maps"
	"strings"

	"github.com/weft/weft/events"
)

// Setting is what an admin has said of a host or of one agent. It needs no
// node, and applies to any that registers under the name.
type Setting struct {
	Name       string
	HasLabel   bool // otherwise an agent inherits its host's
	Label      string
	Attributes map[string]string
	Faulty     uint64 // a mask of the GPUs of the node with this very name
}

func (a Setting) compare(b Setting) int { return strings.Compare(a.Name, b.Name) }

// Attributes describe a node for requests to match.
type Attributes map[string]string

// Map returns the attributes, which the caller must not change.
func (a *Attributes) Map() map[string]string {
	if a == nil {
		return nil
	}
	return *a
}

// Setting returns what has been said of a name.
func (s *State) Setting(name string) Setting {
	setting, _ := s.Settings.Get(Setting{Name: name})
	setting.Name = name
	return setting
}

// PutSetting stores a setting and applies it to the nodes that it concerns. A
// node that changes partition takes its capacity and its containers' use along.
func (s *State) PutSetting(setting Setting) {
	if setting.Label == "" && setting.Name == events.Host(setting.Name) {
		setting.HasLabel = false // a host has nothing to inherit
	}
	if setting.HasLabel || len(setting.Attributes) > 0 || setting.Faulty != 0 {
		s.Settings.Put(setting)
	} else {
		s.Settings.Delete(setting)
	}
	for _, id := range s.NodesAt(setting.Name) {
		s.changeNode(id, func(*Node) {})
	}
}

// LabelOf returns the label that a node of this name has, or would have.
func (s *State) LabelOf(node string) string {
	if own := s.Setting(node); own.HasLabel {
		return own.Label
	}
	return s.Setting(events.Host(node)).Label
}

func (s *State) attributesOf(node *Node) *Attributes {
	attributes := Attributes{}
	maps.Copy(attributes, node.Agent.Attributes)
	maps.Copy(attributes, s.Setting(events.Host(node.Name)).Attributes)
	maps.Copy(attributes, s.Setting(node.Name).Attributes)
	if len(attributes) == 0 {
		return nil
	}
	return &attributes
}
