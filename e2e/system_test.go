//go:build system

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/dev"
)

func TestSystemATaskThatOutgrowsItsMemoryEndsWithThatCause(t *testing.T) {
	c := start(t, dev.Options{Isolation: "auto"})
	if enforces := must(c.Weft.Nodes(c.ctx))[0].Enforces; !slices.Contains(enforces, "memory") {
		t.Fatalf("the node enforces only %v", enforces)
	}
	neighbour := c.submit(1, "sleep 1000")
	app := c.submitStage(client.Stage{
		Request: client.Request{Count: 1, Resources: client.Amounts{"memory": "32Mi"}},
		Command: client.Command{Argv: []string{"tail", "/dev/zero"}},
	})
	if info := c.expectEnd(app, events.AppFailed); !strings.Contains(info.Message, "32Mi limit") || c.containers(app)[0].Cause != events.CauseOutOfMemory {
		t.Errorf("it ended as %+v: %s", c.containers(app)[0], info.Message)
	}
	must(c.Running(c.ctx, neighbour, 1))
}
