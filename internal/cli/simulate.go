package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"time"

	"github.com/guptarohit/asciigraph"
	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/internal/trace"
)

func (c *cli) simulate() *cobra.Command {
	return parent("simulate", "Run the real scheduler on a trace, or real controllers with simulated nodes", c.simulatePack(), c.simulateReplay(), simulateNodes())
}

// onTrace adds the flags that name a trace, and reads it for run.
func (c *cli) onTrace(command *cobra.Command, run func(*call, []trace.Node, []trace.Task) error) *cobra.Command {
	nodesPath := command.Flags().String("nodes", "", "a `CSV` of nodes: sn, cpu_milli, memory_mib, gpu, model")
	tasksPath := command.Flags().String("tasks", "", "a `CSV` of tasks: name, cpu_milli, memory_mib, num_gpu, gpu_milli and more")
	program.Require(command, "nodes", "tasks")
	command.Args, command.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error {
		signal.Reset()          // there is nothing to clean up, so an interrupt may just end it
		debug.SetGCPercent(800) // the state is small, and copied often
		nodes, err := readFile(*nodesPath, trace.ReadNodes)
		if err != nil {
			return err
		}
		tasks, err := readFile(*tasksPath, trace.ReadTasks)
		if err != nil {
			return err
		}
		return run(&call{Command: command, format: c.format}, nodes, tasks)
	}
	return command
}

func readFile[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	if result, err = read(file); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return result, errors.Join(err, file.Close())
}

func (c *cli) simulatePack() *cobra.Command {
	command := &cobra.Command{Use: "pack", Short: "Measure how much of a cluster's GPUs can be allocated as tasks arrive and never leave"}
	load := command.Flags().Float64("load", 1.3, "the GPUs to ask for, as a multiple of the cluster's")
	seed := command.Flags().Uint64("seed", 1, "decides the order of arrival")
	return c.onTrace(command, func(c *call, nodes []trace.Node, tasks []trace.Task) error {
		if !(*load > 0 && *load <= 10) {
			return errors.New("--load must be above 0 and at most 10; 1.3 is 130%")
		}
		result, err := sim.Pack(nodes, tasks, *load, *seed)
		if err != nil {
			return err
		}
		return c.show(result, func(w io.Writer) {
			table(w, result.Curve, "LOAD GPUS-ALLOCATED", func(p sim.PackPoint) []any {
				return []any{fmt.Sprintf("%.0f%%", 100*p.Load), fmt.Sprintf("%.2f%%", p.GPUPercent)}
			})
			say(w, "\n%d of %d tasks were placed.\n", result.Placed, result.Arrived)
		})
	})
}

func (c *cli) simulateReplay() *cobra.Command {
	command := &cobra.Command{Use: "replay", Short: "Replay a trace's arrivals and run times, and report waits, utilization and fairness"}
	configPath := command.Flags().String("config", "", "the cluster `FILE` to try")
	speedUp := command.Flags().Float64("speed-up", 1, "make tasks arrive this many times as fast, which raises the load")
	return c.onTrace(command, func(c *call, nodes []trace.Node, tasks []trace.Task) error {
		if !(*speedUp >= 0.1) {
			return errors.New("--speed-up must be at least 0.1")
		}
		var config events.Config
		if *configPath != "" {
			if err := readYAML(c.Command, *configPath, &config); err != nil {
				return err
			}
		}
		result, err := sim.Replay(config, nodes, tasks, *speedUp)
		if err != nil {
			return err
		}
		return c.show(result, func(w io.Writer) { printReplay(w, &result) })
	})
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Second)
}

const waitColumns = "TASKS NEVER-STARTED MEAN-WAIT MEDIAN P95 LONGEST MEAN-SHARE"

func waitCells(q sim.QueueWaits) []any {
	return []any{q.Tasks, q.NeverStarted, seconds(q.Mean), seconds(q.Median), seconds(q.P95), seconds(q.Longest), fmt.Sprintf("%.1f%%", q.Share)}
}

func printReplay(w io.Writer, r *sim.Replayed) {
	say(w, "%d tasks over %v, with %d preemptions.\n", r.Tasks, seconds(r.Seconds), r.Preemptions)
	if r.Refused > 0 {
		say(w, "%d more were refused, such as %s\n", r.Refused, r.FirstRefusal)
	}
	say(w, "Mean utilization:")
	for _, name := range slices.Sorted(maps.Keys(r.Utilization)) {
		say(w, " %s %.1f%%", name, r.Utilization[name])
	}
	if r.Fairness != nil {
		say(w, "\nFairness between queues with work waiting: %.3f, where 1 is exact", *r.Fairness)
	}
	say(w, "\n\n")
	table(w, r.Queues, "QUEUE "+waitColumns, func(q sim.QueueWaits) []any { return append([]any{q.Name}, waitCells(q)...) })
	if len(r.Chart) == 0 {
		return
	}
	charted := "gpu"
	if _, has := r.Utilization[charted]; !has {
		charted = "cpu"
	}
	var use, waiting []float64
	for _, moment := range r.Chart {
		use, waiting = append(use, moment.Utilization[charted]), append(waiting, float64(moment.Waiting))
	}
	for i, series := range [][]float64{use, waiting} {
		caption := []string{"percent of " + charted + " allocated", "tasks waiting"}[i] + fmt.Sprintf(", from 0 to %v", seconds(r.Seconds))
		say(w, "\n%s\n", asciigraph.Plot(series, asciigraph.Width(70), asciigraph.Height(8), asciigraph.LowerBound(0), asciigraph.Caption(caption)))
	}
}
