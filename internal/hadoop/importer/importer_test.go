package importer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/txtar"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/yamlfile"
	"github.com/weft/weft/resources"
)

// writeFiles unpacks an archive. In it, a file of properties is lines of
// NAME=VALUE, where ~ is the capacity scheduler's prefix and ␣ a space.
func writeFiles(t *testing.T, archive string) string {
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		text := string(file.Data)
		if strings.HasSuffix(file.Name, ".xml") && !strings.HasPrefix(text, "<") {
			var properties strings.Builder
			for line := range strings.Lines(strings.NewReplacer("~", capacityPrefix, "␣", " ").Replace(text)) {
				name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
				fmt.Fprintf(&properties, "<property><name>%s</name><value>%s</value></property>\n", name, value)
			}
			text = "<configuration>" + properties.String() + "</configuration>"
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(file.Name)), []byte(text), 0o600); err != nil {
			t.Skip(err) // a fuzzed name
		}
	}
	return dir
}

// printed returns a cluster file, having checked that it still applies when it is read back.
func printed(t *testing.T, config events.Config) string {
	var node yaml.Node
	if err := node.Encode(config); err != nil {
		t.Fatal(err)
	}
	flatten(&node)
	text, err := yaml.Marshal(&node)
	var again events.Config
	if err == nil {
		err = yamlfile.Read(bytes.NewReader(text), &again)
	}
	if err == nil {
		err = applyToEmptyCluster(again)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return string(text)
}

// flatten puts each list, and each map of plain values, on one line.
func flatten(node *yaml.Node) (plain bool) {
	plain = true
	for _, child := range node.Content {
		plain = flatten(child) && plain
	}
	if node.Kind != yaml.ScalarNode && (plain || node.Kind == yaml.SequenceNode) {
		node.Style = yaml.FlowStyle
	}
	return node.Kind == yaml.ScalarNode
}

func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/transcripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			size := resources.Amounts{}
			for _, arg := range d.CmdArgs {
				size[arg.Key] = arg.Vals[0]
			}
			dir := writeFiles(t, d.Input)
			short := strings.NewReplacer(dir+"/", "", dir, "DIR", capacityPrefix, "~")
			config, settings, err := Import(dir, size)
			if err != nil {
				return short.Replace(err.Error())
			}
			output := printed(t, config)
			for _, s := range settings {
				output += fmt.Sprintf("%s %s: %s\n", s.Outcome, s.Name, s.Note)
			}
			return short.Replace(output)
		})
	})
}

func FuzzImport(f *testing.F) {
	paths, _ := filepath.Glob("testdata/transcripts/*")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for example := range strings.SplitSeq(string(text), "\n\n") {
			archive, _, _ := strings.Cut(example, "\n----\n")
			f.Add(archive, uint32(7))
			f.Add(archive, uint32(0))
		}
	}
	f.Fuzz(func(t *testing.T, archive string, size uint32) {
		fuzzcap.Watch(t)
		config, settings, err := Import(writeFiles(t, archive), resources.Amounts{"cpu": fmt.Sprint(size), "memory": fmt.Sprint(size, "Gi")})
		if err != nil {
			if _, refusal, _ := strings.Cut(err.Error(), "would refuse the result: "); strings.HasPrefix(refusal, "queues") || strings.HasPrefix(refusal, "mappings") {
				t.Fatalf("the importer should have made this fit: %v", err)
			}
			return
		}
		printed(t, config)
		for _, s := range settings {
			if s.Outcome == "" || s.Note == "" {
				t.Fatalf("%s is not accounted for", s.Name)
			}
		}
	})
}
