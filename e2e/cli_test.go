package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weft/weft/internal/dev"
)

// TestCommandLine runs the scripts in testdata, each with a home of its own.
func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("WEFT_HOME", home)
			env.Setenv("BIN", bin)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Defer(func() {
				check((&dev.Cluster{Home: home}).Down())
				checkLogs(t, home, false)
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"until": until, "exits": exits, "killleader": killLeader},
	})
}

// until PATTERN COMMAND... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("the output never matched %s", args[0])
		}
	}
}

// exits CODE COMMAND... runs a command that must fail with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// killleader kills the leader, waits for another, and starts the first again.
func killLeader(ts *testscript.TestScript, _ bool, _ []string) {
	leader := func() string {
		var status struct{ Leader string }
		until(ts, false, []string{`"leader": "c`, "weft", "status", "-o", "json"})
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
		return status.Leader
	}
	killed := leader()
	ts.Check(ts.Exec("weft", "dev", "kill", killed))
	leader()
	ts.Check(ts.Exec("weft", "dev", "start", killed))
}
