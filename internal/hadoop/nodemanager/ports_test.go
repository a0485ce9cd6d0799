package nodemanager

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPorts(t *testing.T) {
	take := func(memory string) int {
		first, second, err := listen(loopback, 0, memory)
		check(err)
		t.Cleanup(func() { _, _ = first.Close(), second.Close() })
		if portOf(second) != portOf(first)+1 || !first.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("took %v and %v", first.Addr(), second.Addr())
		}
		return portOf(first)
	}
	memory := filepath.Join(t.TempDir(), "port")
	check(os.WriteFile(memory, []byte("7990"), 0o600))
	if port := take(memory); port != 7990 {
		t.Fatalf("took %d, not the last ports", port)
	}
	if port := take(memory); port == 7990 || string(must(os.ReadFile(memory))) == "7990" {
		t.Errorf("with the last ports taken, took %d", port)
	}
	if _, _, err := listen(loopback, 7989, memory); err == nil || !strings.Contains(err.Error(), "--hadoop-port") {
		t.Errorf("with the given ports taken, got %v", err)
	}
}
