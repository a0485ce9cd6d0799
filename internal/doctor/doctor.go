// Package doctor looks for what would make a cluster, or a machine that is to join one, unwell.
package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/checkup"
	"github.com/weft/weft/internal/controller"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

const atOnce = 64

// Machine checks whether this machine could be a controller at a place, or a node, with its data in dir.
func Machine(dir string, place controller.Place) []Finding {
	c := chart{subject: "this machine"}
	if err := place.CheckPorts(); err != nil {
		c.note("ports", Warning, "%v", err)
	} else {
		c.note("ports", OK, "%d are free from %s on", transport.Ports, place.Address)
	}
	c.disk(checkup.Examine(dir, events.Validity{}, nil), true)
	c.cgroups(supervisor.Enforceable())
	return c.findings
}

// Cluster checks the caller's credential, each controller and each node. All but the first take an admin.
func Cluster(ctx context.Context, weft *client.Client) []Finding {
	own, cluster := chart{subject: "you"}, chart{subject: "cluster"}
	status, err := weft.Status(ctx)
	own.certificate(weft.Validity(), transport.Wall(time.Now()))
	if err != nil {
		own.note("ports", Fault, "%v", err)
		return own.findings
	}
	cluster.quorum(status.Controllers, status.Leader)
	var nodes []client.NodeInfo
	if status.Leader != "" {
		if nodes, err = weft.Nodes(ctx); err != nil {
			cluster.note("nodes", Fault, "%v", err)
		}
	}
	charts := make([]chart, len(status.Controllers)+len(nodes))
	var examining errgroup.Group
	examining.SetLimit(atOnce)
	for i := range charts {
		examining.Go(func() error {
			if i < len(status.Controllers) {
				charts[i].examineController(ctx, weft, status.Controllers[i])
			} else {
				charts[i].examineNode(ctx, weft, nodes[i-len(status.Controllers)])
			}
			return nil
		})
	}
	_ = examining.Wait() // none fails
	findings := slices.Concat(own.findings, cluster.findings)
	for _, c := range charts {
		findings = append(findings, c.findings...)
	}
	return findings
}

func (c *chart) examineController(ctx context.Context, weft *client.Client, info events.ControllerInfo) {
	if c.subject = "controller " + info.Name; info.Role == "unreachable" {
		c.note("state", Fault, "it is down, or cut off from the bus")
		return
	}
	if info.Role == "joining" {
		c.note("state", Warning, "it does not vote yet")
	}
	c.examine(ctx, weft, events.RoleController, info.Name)
}

func (c *chart) examineNode(ctx context.Context, weft *client.Client, node client.NodeInfo) {
	c.subject = "node " + node.Name
	switch {
	case node.State == events.NodeIsLost:
		c.note("state", Warning, "it is lost")
		return
	case node.Unhealthy != "":
		c.note("state", Fault, "%s", node.Unhealthy)
	}
	c.cgroups(node.Enforces)
	c.examine(ctx, weft, events.RoleNode, node.Name)
}

func (c *chart) examine(ctx context.Context, weft *client.Client, kind events.Role, name string) {
	asked := time.Now()
	switch found, err := weft.Examine(ctx, kind, name); {
	case errors.Is(err, events.Forbidden):
		c.note("machine", Warning, "only an admin can examine it")
	case err != nil:
		c.note("state", Fault, "%v", err)
	default:
		c.examination(found, asked, time.Now(), kind == events.RoleController)
	}
}
