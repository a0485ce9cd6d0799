package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

// A record is refused, or is good from then on.
func FuzzClaim(f *testing.F) {
	f.Add(`{"version":1,"cluster":"c","node":"n"}`)
	f.Add(`{"version":1,"clu`)
	path := filepath.Join(f.TempDir(), "agent.json")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if first, second := claim(path, "c", "n"), claim(path, "c", "n"); (first == nil) != (second == nil) {
			t.Fatalf("one start gave %v, and the next %v", first, second)
		}
	})
}
