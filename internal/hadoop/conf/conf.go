// Package conf reads Hadoop's XML configuration files.
package conf

import (
	"slices"
	"strings"
)

// Property is one <property> of a file.
type Property struct {
	Name   string
	Value  string // as written: not trimmed, and with its variables
	Markup string // an element inside the value, which Hadoop skips
	Final  bool
	File   string
	Line   int
}

// Config is a series of files. The zero value is empty.
type Config struct {
	Properties []*Property // in the order read, overridden ones too
	inForce    map[string]*Property
}

// Load adds a file, whose properties override earlier ones that are not final.
func (c *Config) Load(path string) error {
	top, err := ReadXML(path, "configuration")
	if err != nil {
		return err
	}
	return c.load(top)
}

func (c *Config) load(configuration *Element) (err error) {
	for _, e := range configuration.Children {
		switch e.Name {
		case "configuration":
			err = c.load(e)
		case "property":
			err = c.loadProperty(e)
		default:
			err = e.Errorf("<%s> stands where a <property> should", e.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) loadProperty(e *Element) error {
	name, value, final := e.field("name"), e.field("value"), e.field("final")
	p := &Property{Name: strings.TrimSpace(name.Text), Value: value.Text, Final: strings.TrimSpace(final.Text) == "true", File: e.File, Line: e.Line}
	if p.Name == "" {
		return e.Errorf("the property has no <name>")
	}
	if len(value.Children) > 0 {
		p.Markup = value.Children[0].Name
	}
	c.Add(p)
	return nil
}

// field returns a part of a property, which may be a child or an attribute.
func (e *Element) field(name string) *Element {
	for _, child := range slices.Backward(e.Children) {
		if child.Name == name {
			return child
		}
	}
	return &Element{Text: e.Attributes[name]}
}

// Add adds a property. As in Hadoop, an empty one overrides nothing, but can
// make final what is there.
func (c *Config) Add(p *Property) {
	if c.inForce == nil {
		c.inForce = map[string]*Property{}
	}
	c.Properties = append(c.Properties, p)
	switch earlier := c.inForce[p.Name]; {
	case earlier == nil, !earlier.Final && p.Value != "":
		c.inForce[p.Name] = p
	case p.Final:
		earlier.Final = true
	}
}

// InForce returns the property that decides a name, or nil.
func (c *Config) InForce(name string) *Property { return c.inForce[name] }
