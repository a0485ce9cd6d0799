// Package yamlfile reads the YAML that people write. Keys may be in any letter
// case and use - or _, and every mistake is reported with its line and field.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// MaxBytes bounds a file.
const MaxBytes = 1 << 20

// Read decodes a file into a struct with yaml tags.
func Read(r io.Reader, into any) error {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return err
	}
	if len(data) > MaxBytes {
		return fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
	}
	root, err := onlyDocument(data)
	if err != nil {
		return err
	}
	if err := (checker{}).check(root, reflect.TypeOf(into), ""); err != nil {
		return err
	}
	return root.Decode(into)
}

func onlyDocument(data []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the file is empty; write {} if that is meant")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, errors.New(strings.NewReplacer("yaml: ", "",
				"found character that cannot start any token", "a tab, ` or @ cannot start a key or value; indent with spaces, and quote such text",
			).Replace(err.Error()))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins; a file holds one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// checker remembers what it has seen, since aliases can lead to a node many times.
type checker map[visit]bool

type visit struct {
	node *yaml.Node
	as   reflect.Type
}

var unmarshaler = reflect.TypeFor[yaml.Unmarshaler]()

// check holds a node against the type that it will fill, and respells its keys.
func (c checker) check(node *yaml.Node, t reflect.Type, path string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if c[visit{node, t}] || node.Tag == "!!null" {
		return nil
	}
	c[visit{node, t}] = true
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(unmarshaler):
	case kind == reflect.Struct || kind == reflect.Map:
		return c.checkMapping(node, t, path)
	case kind == reflect.Slice:
		return c.checkList(node, t, path)
	case t == reflect.TypeFor[time.Duration]() && node.Value == "0":
		node.SetString("0s")
	case kind == reflect.Int && node.Tag == "!!str": // a number in quotes
		node.Tag, node.Style = "", 0
		node.Tag = node.ShortTag()
	}
	if node.Decode(reflect.New(t).Interface()) != nil || node.Tag == "!!float" && t.Kind() == reflect.Int {
		return fault(node, path, "it must be %s", describe(t))
	}
	return nil
}

func (c checker) checkList(node *yaml.Node, t reflect.Type, path string) error {
	if node.Kind == yaml.ScalarNode && t.Elem().Kind() == reflect.String { // one value stands for a list of one
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{new(*node)}}
	}
	if node.Kind != yaml.SequenceNode {
		return fault(node, path, "it must be a list")
	}
	for i, item := range node.Content {
		if item.Tag == "!!null" { // the decoder would drop it without a word
			return fault(item, path, "item %d is empty", i+1)
		}
		if err := c.check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i+1)); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) checkMapping(node *yaml.Node, t reflect.Type, path string) error {
	if node.Kind != yaml.MappingNode {
		return fault(node, path, "it must be a set of \"key: value\" lines")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		valueType, valuePath := t, path
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			valueType = reflect.SliceOf(t)
		case key.Tag == "!!merge":
		case t.Kind() == reflect.Map:
			valueType, valuePath = t.Elem(), join(path, key.Value)
		default:
			known, spelled := fields(t), strings.ReplaceAll(strings.ToLower(key.Value), "-", "_")
			if valueType, valuePath = known[spelled], join(path, spelled); valueType == nil {
				return fault(key, path, "unknown key %.64q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
			key.Value = spelled
		}
		if seen[key.Value] {
			return fault(key, path, "%s is given twice", key.Value)
		}
		seen[key.Value] = true
		if err := c.check(value, valueType, valuePath); err != nil {
			return err
		}
	}
	return nil
}

func fields(t reflect.Type) map[string]reflect.Type {
	known := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); options == "inline" {
			maps.Copy(known, fields(field.Type))
		} else if name != "" {
			known[name] = field.Type
		}
	}
	return known
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "a time with a unit, such as 30s or 5m"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Int:
		return "a whole number"
	case t.Kind() == reflect.Slice:
		return "one value or a list of them"
	}
	return "a single value"
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func fault(node *yaml.Node, path, format string, args ...any) error {
	if path != "" {
		path += ": "
	}
	return fmt.Errorf("line %d: %s%s", node.Line, path, fmt.Sprintf(format, args...))
}
