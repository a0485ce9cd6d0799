// Package cli is the weft command. Data goes to standard output and chatter to
// standard error.
package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/controller"
)

// cli holds the flags that every command shares.
type cli struct {
	format  format
	timeout time.Duration
}

// Command returns the weft command.
func Command() *cobra.Command {
	c := &cli{format: tableFormat}
	root := &cobra.Command{
		Use:   "weft",
		Short: "Run work on a Weft cluster",
		Long:  "Run work on a Weft cluster.\n\nTo try it on this machine:\n  weft dev up\n  weft run -- echo hello",
	}
	root.PersistentFlags().VarP(&c.format, "output", "o", "table or json")
	root.PersistentFlags().DurationVar(&c.timeout, "timeout", 10*time.Second, "how long to try to reach the cluster's leader")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	cobra.EnableCommandSorting = false
	group(root, "Work", c.run(), c.submit(), c.wait(), c.logs(), withAt(c.why()), c.kill(), c.rerun(), c.move(), login(), c.hadoop())
	group(root, "Reading", c.status(), withAt(c.apps()), withAt(c.containers()), withAt(c.nodes()), withAt(c.labels()),
		withAt(c.queues()), withAt(c.usage()), c.events())
	group(root, "Administration", c.config(), c.importCommand(), c.label(), c.node(), c.invite(), c.revoke(), c.credentials(), c.backup(), c.doctor(), c.simulate())
	group(root, "The web", c.ui(), c.token())
	group(root, "Running a cluster", devCommand(), controller.Command(), agent.Command())
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// parent returns a command that only holds others, and fails on an unknown one.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	command.AddCommand(commands...)
	return command
}

// call is one run of a command that talks to the cluster.
type call struct {
	*cobra.Command
	format
	ctx  context.Context
	weft *client.Client
	args []string
}

func (c *cli) connected(run func(*call) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if c.timeout <= 0 {
			return fmt.Errorf("--timeout is %v; it must be positive", c.timeout)
		}
		weft, err := client.Connect()
		if err != nil {
			return err
		}
		defer weft.Close()
		weft.Timeout = c.timeout
		weft.Notes = func(note string) { say(command.ErrOrStderr(), "note: %s\n", note) }
		if at := askedTime(command); !at.IsZero() {
			weft = weft.At(at)
		}
		return run(&call{command, c.format, command.Context(), weft, args})
	}
}

// app looks up an application by its id or as "last".
func (c *call) app(text string) (client.AppInfo, error) {
	id, err := parseApp(text)
	if err != nil {
		return client.AppInfo{}, err
	}
	return c.weft.App(c.ctx, id)
}

func parseApp(text string) (client.AppID, error) {
	if text == "last" {
		return client.Last, nil
	}
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil || id == 0 {
		return 0, fmt.Errorf("%q is not an application id; give a number, or \"last\"", text)
	}
	return client.AppID(id), nil
}

// completeApp offers the applications that have not ended.
func completeApp(command *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	offers := []cobra.Completion{"last"}
	if weft, err := client.Connect(); err == nil {
		defer weft.Close()
		weft.Timeout = time.Second
		apps, _ := weft.Apps(command.Context(), false) // then there is less to offer
		for _, app := range apps {
			offers = append(offers, cobra.CompletionWithDesc(fmt.Sprint(app.ID), app.Name))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
