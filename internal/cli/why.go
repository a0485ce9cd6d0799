package cli

import (
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
)

func (c *cli) why() *cobra.Command {
	return &cobra.Command{
		Use: "why ID", Short: "Say what an application waits for, and what would start it",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeApp,
		RunE: c.connected(func(c *call) error {
			id, err := parseApp(c.args[0])
			if err != nil {
				return err
			}
			e, err := c.weft.Why(c.ctx, id)
			if err != nil {
				return err
			}
			e = e.Listed()
			return c.show(e, func(w io.Writer) {
				say(w, "Application %d is %s: %d live, %d waiting, %d succeeded, %d failed.\n",
					e.App, e.State, e.Tasks.Live, e.Tasks.Waiting, e.Tasks.Succeeded, e.Tasks.Failed)
				if e.Message != "" {
					say(w, "%s\n", e.Message)
				}
				if len(e.Waits) == 0 && !e.State.Final() {
					say(w, "It waits for nothing.\n")
				}
				printWaited(w, &e)
				printWaits(w, e.Waits)
				if e.Omitted > 0 {
					say(w, "\n%d more requests wait.\n", e.Omitted)
				}
			})
		}),
	}
}

func printWaits(w io.Writer, waits []events.Wait) {
	for _, wait := range waits {
		say(w, "\n%s%d waiting, each for %v", titled(wait.Request), wait.Count, wait.Resources)
		if wait.Millis >= 1000 {
			say(w, ", for %v", (time.Duration(wait.Millis) * time.Millisecond).Round(time.Second))
		}
		say(w, "\n")
		for _, blocker := range wait.Blockers {
			if blocker.Removed == 0 {
				say(w, "  %s\n", blocker.Detail)
			} else {
				say(w, "  %d of %d nodes: %s\n", blocker.Removed, wait.Nodes, blocker.Detail)
			}
		}
		if wait.Available > 0 {
			say(w, "  %d of %d nodes have room\n", wait.Available, wait.Nodes)
		}
		for _, note := range wait.Notes {
			say(w, "  Note: %s.\n", note)
		}
		lead := "Smallest change"
		for _, fix := range wait.Fixes {
			say(w, "  %s: %s.\n", lead, fix.Detail)
			lead = "Or"
		}
	}
}

func titled(title string) string {
	if title == "" {
		return ""
	}
	return strings.ToUpper(title[:1]) + title[1:] + ": "
}

func (c *call) dryRun(job client.Job) error {
	preview, err := c.weft.DryRun(c.ctx, job)
	if err != nil {
		return err
	}
	for _, note := range preview.Notes {
		c.weft.Notes(note)
	}
	preview.Waits = events.Listed(preview.Waits)
	return c.show(preview, func(w io.Writer) {
		for i, stage := range preview.Stages {
			say(w, "%s%d of %d would start now, each with %v\n", titled(job.Stages[i].Title()), stage.Starting, stage.Count, stage.Resources)
			table(w, stage.Sources, "TYPE AMOUNT FROM CHANGE", func(s events.Source) []any { return []any{s.Type, s.Amount, s.From, s.Change} })
			if i < len(preview.Stages)-1 {
				say(w, "\n")
			}
		}
		printWaits(w, preview.Waits)
		if preview.Existing != 0 {
			say(w, "\nThe key is that of application %d, so submitting would only give that id.\n", preview.Existing)
		}
	})
}
