//go:build system

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

func TestSystemShippedFilesAreReadOnlyAndPrivate(t *testing.T) {
	c := start(t, dev.Options{Nodes: new(0)})
	node := c.startOwnAgent()
	check(os.Chmod(filepath.Dir(node.dir), 0o711)) // other accounts must search it
	connect := func(user string) *client.Client {
		path := filepath.Join(t.TempDir(), "credential.json")
		check(must(c.Issue(events.Identity{Role: events.RoleUser, Name: user})).Save(path))
		weft := must(client.ConnectFile(path))
		t.Cleanup(weft.Close)
		return weft
	}
	expect := func(weft *client.Client, job client.Job, want string) {
		t.Helper()
		app := must(weft.Submit(c.ctx, job))
		c.expectEnd(app, events.AppSucceeded)
		var stdout, stderr strings.Builder
		if check(weft.Output(c.ctx, c.containers(app)[0].ID, false, &stdout, &stderr)); stdout.String() != want {
			t.Errorf("%q wrote %q and %q", job.Stages[0].Argv, &stdout, &stderr)
		}
	}
	owner, other, source := connect("nobody"), connect("daemon"), t.TempDir()
	check(os.WriteFile(filepath.Join(source, "f"), []byte("private\n"), 0o600))
	shipped := must(owner.Upload(c.ctx, "d", source))
	expect(owner, shellJob("chmod u+w d/f || echo x >>d/f || cat d/f; touch d/new; rm -f d/f; ls d", shipped), "private\nnew\n")

	must(c.Running(c.ctx, must(owner.Submit(c.ctx, shellJob("sleep 1000", shipped))), 1))
	copies := append(must(filepath.Glob(node.dir+"/shipped/cache/*/content/f")), must(filepath.Glob(node.dir+"/containers-*/work/2/d/f"))...)
	if len(copies) != 2 {
		t.Fatalf("the file is at %q, not in the cache and one working directory", copies)
	}
	paths := strings.Join(append(copies, node.dir+"/shipped/cache", node.dir+"/shipped/staging"), " ")
	expect(other, shellJob("for p in "+paths+"; do if [ -r $p ] || [ -w $p ] || [ -x $p ] || rm -f $p; then echo $p; fi; done"), "")
}
