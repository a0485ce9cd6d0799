//go:build system

package sim_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A planted bug replaces some source, in a build of these tests alone. PLANTED in
// the replacement is true while that bug is the one switched on.
var plantedBugs = []struct {
	name, file, sound, faulty string
	promises                  string // one of which it must be seen to break
}{
	{
		"no deduplication", "fsm/sessions.go",
		"return session, found &&", "return session, !PLANTED && found &&", "1",
	},
	{
		"a reply before the commit", "internal/controller/leader/commit.go",
		"l.proposed = true", "if committed := l.view; PLANTED { l.view = t.View(); l.answer(); l.view = committed }; l.proposed = true", "14",
	},
	{
		"a field left out of the snapshot", "state/packed.go",
		"var launched int64", "var launched int64; if PLANTED { c = clone(c); c.Since = 0 }", "2",
	},
	{
		"a stale node sync obeyed", "internal/agent/reconcile.go",
		"r.assignment == nil ||", "PLANTED || r.assignment == nil ||", "4",
	},
	{
		"a place to avoid ignored", "state/rules.go",
		"return len(avoided) > 0 &&", "return !PLANTED && len(avoided) > 0 &&", "3",
	},
	{
		"a lost push never made good", "internal/controller/leader/sync.go",
		"if !current || beat.Answer {", "if !PLANTED && (!current || beat.Answer) {", "5",
	},
}

func TestSystemPlantedBugsAreCaught(t *testing.T) {
	dir, replaced := t.TempDir(), map[string]string{}
	for i, bug := range plantedBugs {
		path := must(filepath.Abs("../../" + bug.file))
		source := string(must(os.ReadFile(path)))
		if strings.Count(source, bug.sound) != 1 {
			t.Fatalf("%s no longer has one %q in which to plant %s", bug.file, bug.sound, bug.name)
		}
		source = strings.Replace(source, bug.sound, strings.ReplaceAll(bug.faulty, "PLANTED", fmt.Sprint("planted", i)), 1)
		source = strings.Replace(source, "import (", `import (environment "os"`, 1) + fmt.Sprintf("var planted%d = environment.Getenv(`PLANTED`) == %q", i, bug.name)
		replaced[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		must(0, os.WriteFile(replaced[path], []byte(source), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "storms")
	must(0, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replaced})), 0o600))
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, bug := range plantedBugs {
		storms := exec.Command(program, "-test.run=TestStorms", "-seeds=1000")
		storms.Env = append(os.Environ(), "PLANTED="+bug.name, "TMPDIR="+dir)
		output, err := storms.CombinedOutput()
		caught := regexp.MustCompile(`seed \d+: promise [` + bug.promises + `] is broken.{0,120}`).Find(output)
		if err == nil || caught == nil {
			t.Errorf("%s was not caught: %v\n%s", bug.name, err, output)
		}
		t.Logf("%s: %s", bug.name, caught)
	}
}
