//go:build hadoop

// Package hadoop runs unmodified Hadoop and Spark clients against Weft. Use
// "make test-hadoop", which installs them and cuts the network off.
package hadoop

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/weft/weft/e2e/rig"
)

// What the Makefile builds and installs.
var (
	bin     = must(filepath.Abs("../../bin"))
	jars    = must(filepath.Abs("../../.tools/jars"))
	classes = must(filepath.Abs("../../.tools/classes"))
	venv    = must(filepath.Abs("../../.tools/venv"))
)

func TestMain(m *testing.M) {
	for _, link := range must(net.Interfaces()) {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			log.Fatalf(`Hadoop would listen on %s; run these tests with "make test-hadoop"`, link.Name)
		}
	}
	if os.Getenv("JAVA_HOME") == "" {
		check(os.Setenv("JAVA_HOME", filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(must(exec.LookPath("java"))))))))
	}
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"} {
		check(os.Unsetenv(name)) // no proxy can be reached from here
	}
	m.Run()
}

// check and must stop a test on an error that it does not expect.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// stuck is longer than anything takes, however slow the machine.
const stuck = 5 * time.Minute

func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), stuck)
	t.Cleanup(cancel)
	return ctx
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if err := rig.Until(patience(t), func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("for %s", what)
	}); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}

func tail(text string) string { return text[max(len(text)-5000, 0):] }
