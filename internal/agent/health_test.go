package agent

import (
	"path/filepath"
	"testing"
	"time"
)

func TestAHealthCheckSaysWhyItFailed(t *testing.T) {
	dir := t.TempDir()
	gone := filepath.Join(dir, "gone")
	for _, c := range []struct {
		command, dir, want string
		timeout            time.Duration
	}{
		{"", dir, "", time.Minute},
		{"echo ERROR", dir, "", time.Minute},
		{"exit 3", dir, "the health check failed: exit status 3", time.Minute},
		{`printf 'looking\nfan\tdead\r\n' >&2; false`, dir, "fan dead", time.Minute},
		{"sleep 600; true", dir, "the health check took over 50ms", 50 * time.Millisecond},
		{"true", gone, "cannot write to " + gone + ": no such file or directory", time.Minute},
	} {
		if got := (Health{Command: c.command, Timeout: c.timeout}).check(t.Context(), c.dir); got != c.want {
			t.Errorf("%q gave %q, not %q", c.command, got, c.want)
		}
	}
}
