package conf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

type files = map[string]string

func configuration(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
}

func property(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

// valueOfX loads site.xml from among some files.
func valueOfX(t *testing.T, given files) (string, error) {
	dir := t.TempDir()
	for name, text := range given {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var c Config
	if err := c.Load(filepath.Join(dir, "site.xml")); err != nil {
		return "", err
	}
	return c.Expand("${x}")
}

func site(body string) files { return files{"site.xml": configuration(body)} }

func TestValues(t *testing.T) {
	t.Setenv("SET", "set")
	t.Setenv("EMPTY", "")
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"the last wins":           {site(property("x", "1") + property(" x\n", "2")), "2"},
		"final":                   {site(`<property name="x" value="1" final="true"/>` + property("x", "2")), "1"},
		"empty overrides nothing": {site(property("x", "1") + property("x", "")), "1"},
		"a space is a value":      {site(property("x", "1") + property("x", " ")), " "},
		"entities and CDATA":      {site(property("x", "a&amp;<!-- no --><![CDATA[<b>]]>")), "a&<b>"},
		"nested variables":        {site(property("x", "${a.${b}}!") + property("b", "c") + property("a.c", "${b}${b}")), "cc!"},
		"the environment":         {site(property("x", "${env.SET:-a},${env.EMPTY:-b},${env.EMPTY-c},${env.WEFT_UNSET-d},${env.WEFT_UNSET:-${env.SET}}")), "set,b,,d,set"},
		"a byte order mark":       {files{"site.xml": "\ufeff<?xml version='1.0' encoding='ISO-8859-1'?>" + configuration(property("x", "1"))}, "1"},
		"a fallback":              {site(`<xi:include href="none.xml"><xi:fallback>` + property("x", "1") + `</xi:fallback></xi:include>`), "1"},
		"includes are relative to their file": {files{
			"site.xml": configuration(property("x", "1") + `<xi:include href="d/a.xml"><xi:fallback>` + property("x", "3") + `</xi:fallback></xi:include>`),
			"d/a.xml":  configuration(`<xi:include href="b.xml"/>`),
			"d/b.xml":  property("x", "2"),
		}, "2"},
	} {
		if got, err := valueOfX(t, c.files); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, given := range map[string]files{
		"site.xml: XML syntax error on line 1":  {"site.xml": "<configuration><property>"},
		"must hold one <configuration>":         {"site.xml": "<allocations/>"},
		"site.xml:1: the property has no":       site(property("", "1")),
		"<propery> stands where":                site("<propery/>"),
		"none.xml, which does not exist":        site(`<xi:include href="none.xml"/>`),
		"is not a local file":                   site(`<xi:include href="http://127.0.0.1:1/a.xml"><xi:fallback/></xi:include>`),
		"is not a regular file":                 site(`<xi:include href="."/>`),
		"only a whole XML file":                 site(`<xi:include href="a" parse="text"/>`),
		"does site.xml include itself":          site(`<xi:include href="site.xml"/>`),
		"more than 256 includes":                site(strings.Repeat(`<xi:include href="a"><xi:fallback/></xi:include>`, maxIncludes+1)),
		"nested more than 64 deep":              site(strings.Repeat("<a>", maxNesting+1)),
		"more than 100000 elements":             site(strings.Repeat("<a/>", maxElements)),
		"larger than 8 MiB":                     site(strings.Repeat(" ", maxBytes)),
		"${env.WEFT_UNSET} is not set":          site(property("x", "${env.WEFT_UNSET}")),
		"does it refer to itself":               site(property("x", "${y}") + property("y", "${x}")),
		"${y} makes the value larger than 1 Mi": site(property("x", "${y}${y}") + property("y", strings.Repeat("y", maxValue/2+1))),
	} {
		if _, err := valueOfX(t, given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(configuration(property("x", "${y}${env.WEFT_UNSET:-${y}}") + property("y", "1")))
	f.Add(configuration(`<xi:include href="a"><xi:fallback><property name="x" value="1" final="true"/></xi:fallback></xi:include>`))
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		if value, err := valueOfX(t, files{"site.xml": text}); err == nil && (len(value) > maxValue || innermostVariable.MatchString(value)) {
			t.Fatalf("the value is %q", value)
		}
	})
}
