package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

// The leader takes a lower count of boots for a late copy, so no record may make it fall.
func FuzzRecordBoot(f *testing.F) {
	f.Add(`{"version":1,"cluster":"c","node":"n","boot":7}`)
	f.Add(`{"version":1,"clu`)
	path := filepath.Join(f.TempDir(), "agent.json")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		first, err := recordBoot(path, "c", "n")
		if err != nil {
			return
		}
		if second, err := recordBoot(path, "c", "n"); err != nil || second <= first {
			t.Fatalf("boot %d was followed by %d: %v", first, second, err)
		}
	})
}
