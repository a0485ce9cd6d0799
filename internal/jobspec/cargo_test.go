package jobspec

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFilesAreNamedAndFound(t *testing.T) {
	cargo := Cargo{Files: []string{"a.sh", "env=../e.tgz", "./day=1", "d=day=1", "/abs"}}
	want := []Source{{"", "jobs/a.sh"}, {"env", "jobs/../e.tgz"}, {"", "jobs/./day=1"}, {"d", "jobs/day=1"}, {"", "/abs"}}
	if got, err := cargo.Sources("jobs"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := (&Cargo{Files: []string{"name="}}).Sources("."); err == nil {
		t.Error("a missing path was accepted")
	}
}

func TestSecretsAreReadAndNeverQuoted(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SET", "hunter2\n")
	for name, text := range map[string]string{"unix": "hunter2\n\n", "dos": "hunter2\r\n", "long": strings.Repeat("hunter2", MaxSecretBytes)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var got map[string]string
	err := (&Cargo{Secrets: []string{"SET", "A=@unix", "B=@dos"}}).AddSecrets(&got, dir)
	if want := map[string]string{"SET": "hunter2\n", "A": "hunter2\n", "B": "hunter2"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{
		"C=hunter2": "written out", "WEFT_UNSET": "not set here", "C=@missing": "no such file", "C=@long": "64 KiB", "SET": "given twice",
	} {
		err := (&Cargo{Secrets: []string{text}}).AddSecrets(&got, dir)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, not %q", text, err, want)
		}
	}
}
