package clientconf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	opening = "<!-- From here on, \"weft hadoop config\" replaces all. -->\n"
	closing = "</configuration>"
)

var ownBlock = regexp.MustCompile(`(?s)` + regexp.QuoteMeta(strings.TrimSpace(opening)) + `.*` + closing)

// amended returns a file with Weft's properties at its end, where they win over any before.
func amended(path string, add func(site properties) properties) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("<?xml version=\"1.0\"?>\n<configuration>\n"+closing+"\n"), nil
	}
	if err != nil {
		return nil, err
	}
	text = bytes.Replace(ownBlock.ReplaceAllLiteral(text, []byte(closing)), []byte("<configuration/>"), []byte("<configuration>\n"+closing), 1)
	var file struct {
		Property []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	end := bytes.LastIndex(text, []byte(closing))
	if err := xml.Unmarshal(text, &file); err != nil || end < 0 {
		return nil, errors.Join(fmt.Errorf("%s is not a Hadoop configuration", path), err)
	}
	site := properties{}
	for _, property := range file.Property {
		site[strings.TrimSpace(property.Name)] = strings.TrimSpace(property.Value)
	}
	block, added := []byte(opening), add(site)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		block = fmt.Appendf(block, "  <property><name>%s</name><value>%s</value></property>\n", html.EscapeString(name), html.EscapeString(added[name]))
	}
	return slices.Concat(text[:end], block, text[end:]), nil
}
