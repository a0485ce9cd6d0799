package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/whatif"
	"github.com/weft/weft/state"
)

func (c *cli) replay() *cobra.Command {
	return &cobra.Command{
		Use: "replay PATH", Short: "Rerun the scheduler over a history or a backup, and list decisions that differ; this needs no cluster", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			c, path := &call{Command: command, format: c.format, ctx: command.Context()}, args[0]
			if info, err := os.Stat(path); err != nil {
				return err
			} else if !info.IsDir() {
				return c.replayBackup(path)
			}
			if _, err := os.Stat(filepath.Join(path, "history")); err == nil {
				path = filepath.Join(path, "history")
			}
			return c.replayHistory(path)
		},
	}
}

func (c *call) replayBackup(path string) error {
	b, err := backup.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = b.Close() }() // it was only read
	if b.History == nil {
		return c.replayState(b.State)
	}
	dir, err := os.MkdirTemp("", "weft-history")
	if err != nil {
		return err
	}
	if err = os.CopyFS(dir, b.History); err == nil {
		err = c.replayHistory(dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (c *call) replayState(view *state.State) error {
	next, err := whatif.Next(view)
	if err != nil {
		return err
	}
	return c.show(map[string]any{"entries": 0, "last_index": view.Index, "state_hash": view.Hash(), "would_place": next}, func(w io.Writer) {
		say(w, "The state at entry %d is whole, with hash %s.\n", view.Index, view.Hash())
		say(w, "The backup has no decisions to compare; save one with --history for that.\nThe scheduler would now make %d placements.\n", len(next))
		printDecisions(w, "", next)
	})
}

func (c *call) replayHistory(dir string) error {
	archive, err := history.Read(dir)
	if err != nil {
		return err
	}
	r, err := whatif.Replay(archive.Walk(c.ctx, 0, 0))
	if err != nil {
		return fmt.Errorf("after %d entries, of which %d differ: %w", r.Entries, r.Differing, err)
	}
	if r.Entries == 0 {
		return fmt.Errorf("%s holds no history; give a controller's directory, its history directory or a backup", dir)
	}
	err = c.show(r, func(w io.Writer) {
		for _, d := range r.Differences {
			say(w, "Entry %d, at %s:\n", d.Index, d.Time.Time().Format(time.RFC3339))
			printDecisions(w, "recorded: ", d.Recorded)
			printDecisions(w, "replayed: ", d.Replayed)
		}
		for _, gap := range r.Gaps {
			say(w, "The history lacks entries %d to %d.\n", gap.First, gap.Last)
		}
		say(w, "Replayed %d entries from entry %d on, with %d placements of %d containers and %d reservations.\n",
			r.Entries, r.FirstIndex, r.Placements, r.Containers, r.Reservations)
		say(w, "The checksums hold, and the state at entry %d has hash %s.\n", r.LastIndex, r.Hash)
		if r.Differing == 0 {
			say(w, "Every decision is the same.\n")
		}
	})
	if err == nil && r.Differing > 0 {
		return fmt.Errorf("the scheduler decides otherwise in %d entries", r.Differing)
	}
	return err
}

func printDecisions(w io.Writer, lead string, decisions []string) {
	if len(decisions) == 0 && lead != "" {
		decisions = []string{"nothing more"}
	}
	for _, decision := range decisions {
		say(w, "  %s%s\n", lead, events.Clip(decision))
	}
}
