//go:build hadoop

package hadoop

import (
	"fmt"
	"html"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// quickJVM trades peak speed for start-up, which is most of what these tests do.
const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

// settings are the properties in one of Hadoop's XML files.
type settings map[string]any

func (s settings) write(path string) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "  <property><name>%s</name><value>%s</value></property>\n", name, html.EscapeString(fmt.Sprint(s[name])))
	}
	write(path, "<?xml version=\"1.0\"?>\n<configuration>\n"+text.String()+"</configuration>\n")
}

// java runs a main class with a configuration directory, as Hadoop's scripts do.
func java(t *testing.T, conf, class string, args ...string) *process {
	return spawn(t, nil, slices.Concat([]string{"java"}, strings.Fields(quickJVM), []string{
		"--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir=" + t.TempDir(),
		"-Dlog4j.configuration=file:" + must(filepath.Abs("testdata/log4j.properties")),
		"-cp", conf + ":" + classes + ":" + jars + "/*", class,
	}, args)...)
}
