package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
)

// audit recounts the totals of every node, label, queue and user from the containers, in a backup.
func (c *cluster) audit() {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "backup")
	command := exec.CommandContext(c.ctx, filepath.Join(bin, "weft"), "backup", "save", path)
	command.Env = append(os.Environ(), "WEFT_HOME="+c.Home)
	if output, err := command.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", command, err, output)
	}
	saved := must(backup.Open(path))
	check(errors.Join(saved.State.Check(), saved.Close()))
}

// expectSettled checks a cluster whose work has ended, given every application that it acknowledged.
func (c *cluster) expectSettled(acknowledged ...client.AppID) {
	c.t.Helper()
	var listed []client.AppID
	for _, app := range must(c.Weft.Apps(c.ctx, true)) {
		listed = append(listed, app.ID)
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(acknowledged))) {
		c.t.Errorf("the cluster acknowledged the applications %v, and has %v", acknowledged, listed)
	}
	c.expectIdle()
	c.audit()
}

// makeLeader kills the leader of three until a given controller leads. One round is
// enough unless the machine stalls, since the third is kept too far behind to be elected.
func (c *cluster) makeLeader(wanted string) {
	c.t.Helper()
	for leader := must(c.Leader(c.ctx)); leader != wanted; leader = must(c.Leader(c.ctx)) {
		third := controllerOtherThan(wanted, leader)
		check(c.Kill(third))
		if err := c.Weft.Kill(c.ctx, 1<<40); !errors.Is(err, events.NotFound) { // a refusal is an entry too
			c.t.Fatal(err)
		}
		check(c.Kill(leader))
		check(c.Start(third, nil))
		must(c.Leader(c.ctx))
		check(c.Start(leader, nil))
	}
}

func controllerOtherThan(names ...string) string {
	return slices.DeleteFunc([]string{"c1", "c2", "c3"}, func(name string) bool { return slices.Contains(names, name) })[0]
}
