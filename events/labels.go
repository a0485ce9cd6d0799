package events

import (
	"cmp"
	"regexp"
)

// LabelConfig describes a label.
type LabelConfig struct {
	// Shared lends the label's idle nodes to requests that name no label.
	Shared bool `yaml:"shared"`
}

// AddLabels makes labels. Adding one again changes nothing.
type AddLabels struct{ Labels Map[LabelConfig] }

// Check implements Body.
func (a *AddLabels) Check() error { return checkLabels(sortedKeys(a.Labels)) }

// RemoveLabels removes labels, and leaves their nodes with none.
type RemoveLabels struct{ Labels []string }

// Check implements Body.
func (r *RemoveLabels) Check() error { return checkLabels(r.Labels) }

// SetLabels gives labels to hosts or to single agents, whether or not they
// have registered. Setting a host's label also discards its agents' own. An
// empty label puts them in the default partition.
type SetLabels struct{ ByNode map[string]string }

// Check implements Body.
func (s *SetLabels) Check() (err error) {
	for _, node := range sortedKeys(s.ByNode) {
		if err = cmp.Or(err, checkIdentityName("node", node)); s.ByNode[node] != "" {
			err = cmp.Or(err, checkLabel(s.ByNode[node]))
		}
	}
	return err
}

var labelName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

func checkLabel(name string) error {
	if len(name) > MaxName || !labelName.MatchString(name) {
		return Refuse(Invalid, "label %.64q must be one name of 1 to %d letters, digits, - and _, starting with a letter or digit", name, MaxName).About(AboutLabel)
	}
	return nil
}

func checkLabels(names []string) error {
	err := checkLength("labels", len(names), MaxLabels)
	for _, name := range names {
		err = cmp.Or(err, checkLabel(name))
	}
	return err
}

// SetAttributes changes the attributes of a host or of one agent. They
// override those that the agent declares. An empty value removes one.
type SetAttributes struct {
	Node       string
	Attributes map[string]string
}

// Check implements Body.
func (s *SetAttributes) Check() error {
	return cmp.Or(checkIdentityName("node", s.Node), checkAttributes(s.Attributes))
}

var attributeKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./-]*$`)

func checkAttribute(key, value string) error {
	if len(key) > MaxName || !attributeKey.MatchString(key) {
		return Refuse(Invalid, "attribute %.64q must be 1 to %d letters, digits and _ . / -", key, MaxName)
	}
	return checkText("attribute "+key, value, MaxName)
}

func checkAttributes(attributes map[string]string) error {
	err := checkLength("attributes", len(attributes), MaxAttributes)
	for _, key := range sortedKeys(attributes) {
		err = cmp.Or(err, checkAttribute(key, attributes[key]))
	}
	return err
}

// MarkDevices says which of a node's GPUs are never to be given out, beside
// those that its agent reports faulty. Containers that hold them run on.
type MarkDevices struct {
	Node    string
	Devices []int
	Faulty  bool
}

// Check implements Body.
func (m *MarkDevices) Check() error {
	err := checkIdentityName("node", m.Node)
	for _, device := range m.Devices {
		err = cmp.Or(err, checkRange("a GPU's number", device, 0, MaxDevices-1))
	}
	return err
}

// GPUModel is the attribute in which a node names the model of its GPUs.
const GPUModel = "gpu.model"
