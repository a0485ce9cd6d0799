package whatif

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// Change is something that might be done to a cluster.
type Change struct {
	Config *events.Config // nil keeps the one in force
	Add    []Nodes
	Remove []string // hosts or single agents
}

// Nodes is a number of like machines.
type Nodes struct {
	Count     int
	Resources resources.Amounts
	Label     string
}

var planner = events.Identity{Role: events.RoleAdmin, Name: "planner"}

// draft applies events to a fork, up to the first that is refused.
type draft struct {
	*fsm.Machine
	err error
}

func (d *draft) do(from events.Identity, body events.Body) {
	if d.err == nil {
		_, d.err = d.Apply(events.Event{From: from, What: events.Tagged{Body: body}})
	}
}

func (d *draft) addNode(name, label string, node *events.Register) {
	if label != "" {
		d.do(planner, &events.SetLabels{ByNode: map[string]string{name: label}})
	}
	d.do(events.Identity{Role: events.RoleNode, Name: name}, node)
}

// check refuses to remove a node that the cluster does not have.
func (c Change) check(view *state.State) error {
	for _, name := range c.Remove {
		if len(view.NodesAt(name)) == 0 {
			return events.Refuse(events.NotFound, "there is no node %.64q", name)
		}
	}
	return nil
}

// apply returns a state with the change made.
func (c Change) apply(view *state.State) (*state.State, error) {
	d := &draft{Machine: fsm.Resume(view)}
	if c.Config != nil {
		d.do(planner, &events.Configure{Config: *c.Config})
	}
	for _, name := range c.Remove {
		for _, id := range view.NodesAt(name) {
			if d.View().Node(id).State != events.NodeIsLost {
				d.do(events.Identity{Role: events.RoleController}, &events.NodeLost{Node: id})
			}
		}
	}
	for i, nodes := range c.Add {
		if _, err := d.View().Config.Catalog.ParseKnown(nodes.Resources); err != nil {
			return nil, cmp.Or(d.err, fmt.Errorf("the added nodes: %w", err))
		}
		for n := 0; n < nodes.Count && d.err == nil; n++ {
			d.addNode(fmt.Sprintf("planned-%d-%d", i+1, n+1), nodes.Label, &events.Register{Instance: 1, Rack: events.DefaultRack, Resources: nodes.Resources})
		}
	}
	return d.View(), d.err
}

// emptied returns a new cluster with the configuration and the active nodes of a view, and no work.
func emptied(view *state.State) (*state.State, error) {
	config, err := report.Answer(view, view.Stamp, planner, &events.GetConfig{})
	if err != nil {
		return nil, err
	}
	d := &draft{Machine: fsm.Begin(state.New(), events.Stamp{})}
	d.do(planner, &events.Configure{Config: config.(events.Config)})
	for _, node := range view.Nodes(0) {
		if node.Active() && !node.Draining() {
			d.addNode(node.Name, view.LabelOf(node.Name), &events.Register{
				Instance: 1, Rack: node.Agent.Rack, Resources: node.Agent.Offer, Attributes: node.Attributes.Map(), Faulty: node.Faulty,
			})
		}
	}
	return d.View(), d.err
}
