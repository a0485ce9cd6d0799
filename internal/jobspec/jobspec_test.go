package jobspec

import (
	"bytes"
	"strings"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/yamlfile"
)

func read(text string) (events.Job, error) {
	var spec Job
	if err := yamlfile.Read(strings.NewReader(text), &spec); err != nil {
		return events.Job{}, err
	}
	return spec.Build()
}

const clean = `name: j
stages:
  - name: a
    command: [ls, "~", "null"]
    cpu: 0.5
    prefer_racks: [/r1]
    locality_delay: 0s
  - name: b
    after: [a]
    command: [ls, "~", "null"]
    cpu: 0.5
`

func TestAFileAsPeopleSaveItGivesTheSameJob(t *testing.T) {
	want, err := read(clean)
	if err != nil || want.Stages[0].Delay == nil || want.Stages[1].Delay != nil || len(want.Stages[1].Resources) != 1 {
		t.Fatalf("the clean file gives %+v, %v", want, err)
	}
	for name, text := range map[string]string{
		"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"a quoted number":  strings.Replace(clean, "cpu: 0.5", "cpu: 0.5\n    count: '1'", 1),
		"document markers": "---\n" + clean + "\n\n---\n",
		"other spellings":  strings.NewReplacer("stages", "Stages", "cpu", "CPU", "prefer_racks", "prefer-racks").Replace(clean),
		"bare values":      strings.NewReplacer("[a]", "a", "[/r1]", "r1", "0s", "0", `"`, "").Replace(clean),
		"a merged anchor": `name: j
stages:
  - {<<: &both {command: [ls, ~, null], CPU: 0.5}, name: a, prefer_racks: /r1, locality_delay: 0s}
  - {<<: *both, name: b, after: a}`,
	} {
		if got, err := read(text); err != nil || !bytes.Equal(events.Encode(got), events.Encode(want)) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "the file is empty",
		"- a":                         `line 1: it must be a set of "key: value" lines`,
		"command: x\n---\ncommand: y": "line 2: a second document",
		"command: x\nmemroy: 1Gi":     `line 2: unknown key "memroy"`,
		"command: x\ncpu: 1\nCPU: 2":  "line 3: cpu is given twice",
		"command: x\ncount: many":     "line 2: count: it must be a whole number",
		"command: x\ncount: 1.5":      "count: it must be a whole number",
		"command: x\ncount: 99999999999999999999": "count: it must be a whole number",
		"command: x\ncount: 0":                    "count is 0",
		"command: x\nlocality_delay: 5":           "locality_delay: it must be a time with a unit",
		"command: x\nnodes: [a, ~]":               "nodes: item 2 is empty",
		"command: x\nnodes: [a=0]":                "with a count of at least 1",
		"command: x\ncpu: 1\nresources: {cpu: 2}": "cpu is given twice",
		"stages: [{name: a, command: {x: y}}]":    "stages[1].command: it must be one value or a list",
		"cpu: 1\nstages: [{command: x}]":          "put the rest in each stage",
		"name: x":                                 "the command is empty",
		strings.Repeat("#", 2<<20):                "larger than 1 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gives %v, not %q", text, err, want)
		}
	}
}

func FuzzJobFile(f *testing.F) {
	f.Add(clean)
	f.Add("command: x\nfiles: [a=b]\nsecrets: A")
	f.Add("stages: &a [{<<: *a}]")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		job, err := read(text)
		if err != nil {
			return
		}
		data := events.Encode(&events.Call{Ticket: events.Ticket{Session: 1, Sequence: 1}, What: events.Tagged{Body: &events.Submit{Job: job}}})
		if _, err := events.DecodeCall(events.Identity{Role: events.RoleUser}, data); err != nil && len(data) < events.MaxList {
			t.Errorf("a file that was read cannot be sent: %v", err)
		}
	})
}
