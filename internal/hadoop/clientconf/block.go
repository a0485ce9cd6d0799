package clientconf

import (
	"errors"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft/internal/hadoop/conf"
)

const (
	opening = `<!-- From here on, "weft hadoop config" replaces all. -->`
	closing = "</configuration>"
)

// amended returns a file with Weft's properties at its end, where they win over any before.
func amended(path string, add func(site properties) (properties, error)) ([]byte, error) {
	var existing conf.Config
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("<?xml version=\"1.0\"?>\n<configuration/>\n"), nil
	} else if err == nil {
		err = existing.Load(path)
	}
	if err != nil {
		return nil, err
	}
	text := strings.Replace(string(data), "<configuration/>", "<configuration>\n"+closing, 1)
	end := strings.LastIndex(text, closing)
	if end < 0 {
		return nil, fmt.Errorf("%s must be UTF-8, and end with %s", path, closing)
	}
	own, _, hasBlock := strings.Cut(text[:end], opening)
	var site conf.Config
	for _, p := range existing.Properties {
		if !hasBlock || p.File != path || p.Line <= strings.Count(own, "\n")+1 {
			site.Add(p)
		}
	}
	values := properties{}
	for _, p := range site.Properties {
		if inForce := site.InForce(p.Name); inForce != nil {
			values[p.Name] = strings.TrimSpace(inForce.Value)
		}
	}
	added, err := add(values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file := []byte(own + opening + "\n")
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if p := site.InForce(name); p != nil && p.Final && values[name] != added[name] {
			return nil, fmt.Errorf("%s, line %d: %s is final, but Weft must set it; take out its <final>", p.File, p.Line, name)
		}
		file = fmt.Appendf(file, "  <property><name>%s</name><value>%s</value></property>\n", html.EscapeString(name), html.EscapeString(added[name]))
	}
	return append(file, text[end:]...), nil
}
