package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
)

const defaultEvents = 100

func (c *cli) events() *cobra.Command {
	var query events.ListHistory
	var since, until moment
	var app string
	command := &cobra.Command{Use: "events", Short: "Say who did what, and what followed", Args: cobra.NoArgs}
	flags := command.Flags()
	flags.BoolVarP(&query.Wait, "follow", "f", false, "go on as more happens; with -o json, one object a line")
	flags.Var(&since, "since", "from this time: "+timeForms)
	flags.Var(&until, "until", "up to this time")
	flags.StringVar(&app, "app", "", "only of the application with this `ID`")
	flags.StringVar(&query.Node, "node", "", "only of the node with this `NAME`")
	flags.StringVar(&query.User, "user", "", "only what the user with this `NAME` did, and what befell their applications")
	flags.StringSliceVar(&query.Kinds, "kind", nil, "only of these `KINDS`: "+strings.Join(events.HappeningKinds, ", "))
	flags.StringVar(&query.Search, "search", "", "only those with this `TEXT`, in any letter case")
	flags.IntVarP(&query.Latest, "latest", "n", 0, fmt.Sprintf("only the latest `N`; 0 is all (default %d, or all with --since or --app)", defaultEvents))
	command.MarkFlagsMutuallyExclusive("follow", "until")
	cobra.CheckErr(errors.Join(
		command.RegisterFlagCompletionFunc("app", completeApp),
		command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(events.HappeningKinds, cobra.ShellCompDirectiveNoFileComp)),
	))
	command.RunE = c.connected(func(c *call) (err error) {
		if query.Since, query.Until = since.wall(), until.wall(); query.Until != 0 && query.Until < query.Since {
			return fmt.Errorf("--until %v is before --since %v", &until, &since)
		}
		if flags.Changed("app") {
			if query.App, err = c.appID(app); err != nil {
				return err
			}
		}
		if !flags.Changed("latest") && query.Since == 0 && query.App == 0 {
			query.Latest = defaultEvents
		}
		return c.printEvents(query)
	})
	return command
}

// appID does not need the application to be kept, unless it is "last".
func (c *call) appID(text string) (client.AppID, error) {
	if id, err := parseApp(text); err != nil || id != client.Last {
		return id, err
	}
	app, err := c.app(text)
	return app.ID, err
}

// printEvents prints each as it comes, but for a JSON array.
func (c *call) printEvents(query events.ListHistory) error {
	all, lines := []events.Happening{}, json.NewEncoder(c.OutOrStdout())
	lines.SetEscapeHTML(false)
	for happening, err := range c.weft.History(c.ctx, query) {
		switch {
		case err != nil && query.Wait && c.ctx.Err() != nil:
			return nil // an interrupt is how following ends
		case err != nil:
		case c.format != jsonFormat:
			_, err = fmt.Fprintf(c.OutOrStdout(), "%s  %-7s  %s\n", happening.Time.Time().Local().Format(time.DateTime), happening.Kind, happening.Text)
		case query.Wait:
			err = lines.Encode(happening)
		default:
			all = append(all, happening)
		}
		if err != nil {
			return err
		}
	}
	return c.show(all, func(io.Writer) {})
}
