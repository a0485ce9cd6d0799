package cli

import (
	"errors"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/resources"
)

func (c *cli) planConfig() *cobra.Command {
	command := &cobra.Command{Use: "plan [FILE]", Short: "Say what a change would evict now, and estimate its effect on recorded waits", Args: cobra.MaximumNArgs(1)}
	since := 24 * time.Hour
	command.Flags().Func("since", "replay the load of this `DURATION`, such as 2h or 7d (default 24h)", func(text string) (err error) {
		if since, err = program.ParseDuration(text); err == nil && since <= 0 {
			return errors.New("it must be positive")
		}
		return err
	})
	add := command.Flags().StringArray("add-nodes", nil, "add `N:SIZE`, such as 2:cpu=64,memory=512Gi,gpu=8,label=train")
	remove := command.Flags().StringArray("remove-node", nil, "take away the host or agent with this `NAME`")
	command.RunE = c.connected(func(c *call) (err error) {
		change, changes := whatif.Change{Remove: *remove}, ""
		for _, text := range *add {
			nodes, err := parseNodes(text)
			if err != nil {
				return err
			}
			change.Add = append(change.Add, nodes)
		}
		switch {
		case len(c.args)+len(*add)+len(*remove) == 0:
			return errors.New("there is no change to plan; give a cluster file, --add-nodes or --remove-node")
		case len(c.args) > 0:
			change.Config = new(events.Config)
			if changes, err = c.sendConfig(change.Config, c.weft.CheckConfig); err != nil {
				return err
			}
		}
		plan, err := c.plan(change, since)
		if err != nil {
			return err
		}
		return c.show(struct {
			Diff string `json:"diff"`
			whatif.Plan
		}{changes, plan}, func(w io.Writer) {
			if change.Config != nil {
				say(w, "%s\n", diffText(changes))
			}
			printEvictions(w, plan.Evictions)
			printEstimate(w, &plan.Estimate, since)
		})
	})
	return command
}

func parseNodes(text string) (nodes whatif.Nodes, err error) {
	count, size, _ := strings.Cut(text, ":")
	nodes.Count, err = strconv.Atoi(count)
	nodes.Resources = resources.Amounts{}
	good := err == nil && nodes.Count > 0
	for pair := range strings.SplitSeq(size, ",") {
		name, amount, found := strings.Cut(pair, "=")
		if good = good && found; name == "label" {
			nodes.Label = amount
		} else {
			nodes.Resources[name] = amount
		}
	}
	if !good || len(nodes.Resources) == 0 {
		return nodes, fmt.Errorf("--add-nodes %q must be a count and a size, such as 2:cpu=64,memory=512Gi", text)
	}
	return nodes, nil
}

func (c *call) plan(change whatif.Change, since time.Duration) (whatif.Plan, error) {
	content, err := c.weft.RecordedLoad(c.ctx, since)
	if err != nil {
		return whatif.Plan{}, err
	}
	recording, err := whatif.ReadRecording(content)
	if err := errors.Join(err, content.Close()); err != nil {
		return whatif.Plan{}, err
	}
	signal.Reset() // there is nothing to clean up, so an interrupt may just end it
	return recording.Plan(c.ctx, change)
}

func printEvictions(w io.Writer, evictions []whatif.Eviction) {
	if len(evictions) == 0 {
		say(w, "It would evict nothing now.\n")
		return
	}
	say(w, "It would evict now:\n")
	table(w, evictions, "APP USER QUEUE CONTAINERS CAUSE", func(e whatif.Eviction) []any { return []any{e.App, e.User, e.Queue, len(e.Containers), e.Cause} })
}

func printEstimate(w io.Writer, e *whatif.Estimate, asked time.Duration) {
	say(w, "\nAn estimate, from replaying the load of %s (of the %v asked for) from %s:\n",
		brief(e.Until.Time().Sub(e.From.Time())), asked, e.From.Time().Format(time.RFC3339))
	type row struct {
		sim.QueueWaits
		under string
	}
	var rows []row
	var outcomes string
	for i, r := range []*sim.Replayed{&e.Present, &e.Planned} {
		under := []string{"present", "planned"}[i]
		for _, queue := range r.Queues {
			rows = append(rows, row{queue, under})
		}
		if outcomes += fmt.Sprintf("%s%d preemptions", titled(under), r.Preemptions); r.Refused > 0 {
			outcomes += fmt.Sprintf(", and %d tasks refused, such as those of %s", r.Refused, r.FirstRefusal)
		}
		outcomes += ".\n"
	}
	slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(a.Name, b.Name) })
	table(w, rows, "QUEUE UNDER "+waitColumns, func(r row) []any { return append([]any{r.Name, r.under}, waitCells(r.QueueWaits)...) })
	say(w, "%s\nIt assumes that:\n", outcomes)
	for _, assumption := range e.Assumptions {
		say(w, "  - %s\n", assumption)
	}
}
