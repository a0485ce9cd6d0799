package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func topologyFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "topology")
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRacksComeFromAScriptOrATable(t *testing.T) {
	const sh = "#!/bin/sh\n"
	for _, c := range []struct{ script, table, rack, fault string }{
		{rack: "/default-rack"},
		{table: "# racks\n\nlocalhost /by-name\r\n127.0.0.1\t/dc/r1 # first\n", rack: "/dc/r1"},
		{table: "LocalHost /by-name", rack: "/by-name"},
		{table: "127.0.0.9 /r9", rack: "/default-rack"},
		{table: "\nlocalhost=/r1", fault: "topology:2: a line must be a host and a rack"},
		{table: "localhost r1", fault: `rack "r1" must be a path`},
		{script: sh + `[ "$1" = 127.0.0.1 ] && printf '/r1 ' || echo /default-rack`, rack: "/r1"},
		{script: sh + "echo /default-rack", rack: "/default-rack"},
		{script: sh + "echo /r1; echo no data >&2; exit 3", fault: "exit status 3: no data"},
		{script: sh + "echo /r1 /r2", fault: `rack "/r1 /r2" must be a path`},
		{script: sh + "true", fault: `rack "" must be a path`},
		{script: sh + "true", table: "a /r1", fault: "not both"},
	} {
		script, table := c.script, c.table
		for _, text := range []*string{&script, &table} {
			if *text != "" {
				*text = topologyFile(t, *text)
			}
		}
		rack, err := rackFrom(t.Context(), script, table, "127.0.0.2", "localhost")
		if rack != c.rack || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%+v: got %q, %v", c, rack, err)
		}
	}
}

func TestAMissingTopologyFileIsAnError(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for _, files := range [][2]string{{missing, ""}, {"", missing}} {
		if rack, err := rackFrom(t.Context(), files[0], files[1], "127.0.0.1"); err == nil || !strings.Contains(err.Error(), missing) {
			t.Errorf("%q: got %q, %v", files, rack, err)
		}
	}
}

func TestATopologyScriptThatHangsIsAnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	rack, err := rackFrom(ctx, topologyFile(t, "#!/bin/sh\necho /r1; sleep 600"), "", "127.0.0.1")
	if err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("got %q, %v", rack, err)
	}
}
