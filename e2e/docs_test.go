package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/internal/dev"
)

var codeBlock = regexp.MustCompile("(?s)```(console|yaml file=(\\S+))\n(.*?)```")

// TestTheManualsExamplesRun runs each console block in a home of its own, beside
// the page's files. Each line shown under a command must be part of its output.
func TestTheManualsExamplesRun(t *testing.T) {
	examples := 0
	for _, page := range must(filepath.Glob("../docs/*.md")) {
		dir := t.TempDir()
		for _, block := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if file := block[2]; file != "" {
				check(os.WriteFile(filepath.Join(dir, file), []byte(block[3]), 0o600))
				continue
			}
			examples++
			t.Run(filepath.Base(page), func(t *testing.T) { runExample(t, dir, block[3]) })
		}
	}
	if examples == 0 {
		t.Fatal("the manual has no examples")
	}
}

func runExample(t *testing.T, dir, example string) {
	home := t.TempDir()
	t.Cleanup(func() { check((&dev.Cluster{Home: home}).Down()) })
	for _, step := range strings.Split("\n"+example, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(step, "\n")
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir, command.Env = dir, append(os.Environ(), "WEFT_HOME="+home, "PATH="+bin+":"+os.Getenv("PATH"))
		output, err := command.CombinedOutput()
		if (err != nil) != strings.Contains(shown, "weft: ") {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
		if missing := missingLine(string(output), shown); missing != "" {
			t.Fatalf("%s printed\n%s\nwithout %q", line, output, missing)
		}
	}
}

// missingLine returns a line that the manual shows and the output lacks, whatever the spacing.
func missingLine(output, shown string) string {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for want := range strings.Lines(shown) {
		if !strings.Contains(words(output), words(want)) {
			return want
		}
	}
	return ""
}
