package dev

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/resources"
)

const (
	planVersion = 1
	maxNodes    = 256
)

// plan is what a dev cluster consists of.
type plan struct {
	Version   int        `json:"version"`
	Ports     []int      `json:"ports"` // of c1, c2 and so on
	Isolation string     `json:"isolation"`
	Racks     int        `json:"racks"`
	Nodes     []nodePlan `json:"nodes"`
}

type nodePlan struct {
	Resources resources.Amounts `json:"resources"`
}

func controllerName(i int) string { return "c" + strconv.Itoa(i+1) }
func nodeName(i int) string       { return "n" + strconv.Itoa(i+1) }

func (p *plan) addresses() (addresses []string) {
	for _, port := range p.Ports {
		addresses = append(addresses, address(port))
	}
	return addresses
}

// amend makes the plan agree with the options that were given.
func (p *plan) amend(options Options) error {
	controllers := cmp.Or(options.Controllers, len(p.Ports), 1)
	nodes := max(len(p.Nodes), 1)
	if options.Nodes != nil {
		nodes = *options.Nodes
	}
	_, _, err := resources.Builtin().Parse(options.Resources)
	switch {
	case err != nil:
		return fmt.Errorf("--resources: %w", err)
	case len(p.Ports) > 0 && controllers != len(p.Ports):
		return fmt.Errorf("this home's cluster has %d controllers, not %d; use another WEFT_HOME for a new one", len(p.Ports), controllers)
	case nodes < len(p.Nodes) || nodes > maxNodes:
		return fmt.Errorf("--nodes must be from %d to %d for this home", len(p.Nodes), maxNodes)
	case options.Racks < 0:
		return errors.New("--racks must be at least 1")
	}
	if len(p.Ports) == 0 {
		if controllers != 1 && controllers != 3 && controllers != 5 {
			return fmt.Errorf("a dev cluster has 1, 3 or 5 controllers, not %d", controllers)
		}
		p.Ports = make([]int, controllers)
	}
	p.Isolation = cmp.Or(options.Isolation, p.Isolation, "auto")
	if _, err := agent.ParseIsolation(p.Isolation); err != nil {
		return err
	}
	p.Racks = cmp.Or(options.Racks, p.Racks, 1)
	for len(p.Nodes) < nodes {
		p.Nodes = append(p.Nodes, nodePlan{})
		p.Nodes[len(p.Nodes)-1] = p.Nodes[0]
	}
	for i := range p.Nodes {
		if options.Resources != nil {
			p.Nodes[i].Resources = options.Resources
		}
	}
	return nil
}

func (c *Cluster) planPath() string { return filepath.Join(c.dir(), "cluster.json") }

// load returns an empty plan if the home has no cluster.
func (c *Cluster) load() (*plan, error) {
	p := &plan{Version: planVersion}
	data, err := os.ReadFile(c.planPath())
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", c.planPath(), err)
	}
	if p.Version != planVersion {
		return nil, fmt.Errorf("%s has format version %d; this release reads version %d", c.planPath(), p.Version, planVersion)
	}
	return p, nil
}

func (c *Cluster) save(p *plan) error {
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.planPath(), data, 0o600)
}
