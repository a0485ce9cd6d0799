package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
)

func (c *cli) queues() *cobra.Command {
	return listing(c, "queues", "List queues, with their shares and use", "NAME STATE WEIGHT APPS WAITING USED GUARANTEE MAX",
		func(c *call) ([]events.QueueInfo, error) { return c.weft.Queues(c.ctx) },
		func(q events.QueueInfo) []any {
			return []any{q.Name, map[bool]string{false: "open", true: "stopped"}[q.Stopped], q.Weight, q.Apps, q.Waiting, q.Used, q.Guarantee, q.Max}
		})
}

func (c *cli) usage() *cobra.Command {
	var by string
	command := listing(c, "usage", "Show the resource-seconds granted to each user in each queue", "QUEUE USER RESOURCE-SECONDS",
		func(c *call) ([]events.Usage, error) { return c.weft.Usage(c.ctx, by) },
		func(u events.Usage) []any {
			var parts []string
			for _, name := range slices.Sorted(maps.Keys(u.Seconds)) {
				seconds, _ := strconv.ParseFloat(string(u.Seconds[name]), 64) // the cluster wrote it
				if name == "memory" {
					parts = append(parts, fmt.Sprintf("%s=%.1fGi", name, seconds/(1<<30)))
				} else {
					parts = append(parts, fmt.Sprintf("%s=%.1f", name, seconds))
				}
			}
			return []any{u.Queue, u.User, strings.Join(parts, ",")}
		})
	command.Flags().StringVar(&by, "by", "", "total by `user|queue`")
	return command
}

func (c *cli) move() *cobra.Command {
	command := &cobra.Command{Use: "move ID", Short: "Change an application's queue or priority", Args: cobra.ExactArgs(1), ValidArgsFunction: completeApp}
	queue := command.Flags().String("queue", "", "the queue to move it to, with what it holds")
	priority := command.Flags().Int("priority", 0, "its new priority")
	command.RunE = c.connected(func(c *call) error {
		move := events.Move{Queue: *queue}
		if c.Flags().Changed("priority") {
			move.Priority = priority
		} else if *queue == "" {
			return errors.New("give --queue, --priority or both")
		}
		var err error
		if move.App, err = parseApp(c.args[0]); err != nil {
			return err
		}
		return c.weft.Move(c.ctx, move)
	})
	return command
}

func (c *cli) rerun() *cobra.Command {
	return &cobra.Command{
		Use: "rerun ID", Short: "Run again the tasks that did not succeed in a job that failed or was killed", Args: cobra.ExactArgs(1),
		RunE: c.connected(func(c *call) error {
			id, err := parseApp(c.args[0])
			if err != nil {
				return err
			}
			return c.weft.Rerun(c.ctx, id)
		}),
	}
}
