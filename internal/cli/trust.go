package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
)

func (c *cli) invite() *cobra.Command {
	return parent("invite", "Print a token with which a person or a machine joins",
		c.inviteAs(events.RoleUser, "NAME", `One person, for "weft login"; containers run as the account of that name`),
		c.inviteAs(events.RoleAdmin, "NAME", `One person who may do anything, for "weft login"`),
		c.inviteAs(events.RoleNode, "[NAME]", `Any number of nodes, or the one named, for "nodeagent join"`),
		c.inviteAs(events.RoleController, "[NAME]", `One controller, for "controller join"`))
}

func (c *cli) inviteAs(role events.Role, argument, short string) *cobra.Command {
	invite := events.Invite{Role: role}
	command := &cobra.Command{Use: string(role) + " " + argument, Short: short, Args: cobra.MaximumNArgs(1)}
	command.Flags().DurationVar(&invite.Expires, "expires", events.DefaultTokenLife, "how long the token is good")
	command.Flags().DurationVar(&invite.Life, "valid-for", events.DefaultCredentialLife, "how long each certificate is good; one in use renews itself")
	if role.Kind() == events.RoleUser {
		command.Flags().StringSliceVar(&invite.Groups, "groups", nil, "their groups, in place of any that an earlier token gave")
	}
	command.RunE = c.connected(func(c *call) error {
		if invite.Name = strings.Join(c.args, ""); invite.Expires <= 0 || invite.Life <= 0 {
			return errors.New("--expires and --valid-for must be positive")
		}
		token, err := c.weft.Invite(c.ctx, invite)
		if err != nil {
			return err
		}
		return c.show(map[string]string{"token": token}, func(w io.Writer) { say(w, "%s\n", token) })
	})
	return command
}

func login() *cobra.Command {
	return &cobra.Command{
		Use: "login TOKEN", Short: "Trade an admin's token for your credential; - reads it from standard input", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			token, err := program.ReadToken(command, args[0])
			if err != nil {
				return err
			}
			home, err := client.Home()
			if err != nil {
				return err
			}
			self, err := program.Join(command.Context(), token, events.RoleUser, "", client.CredentialPath(home))
			if err == nil {
				command.PrintErrf("You are %s. Your credential is %s.\n", self, client.CredentialPath(home))
			}
			return err
		},
	}
}

func (c *cli) revoke() *cobra.Command {
	party := func(kind events.Role, short string, aliases ...string) *cobra.Command {
		return &cobra.Command{
			Use: string(kind) + " NAME", Short: short, Aliases: aliases, Args: cobra.ExactArgs(1),
			RunE: c.connected(func(c *call) error { return c.weft.Revoke(c.ctx, kind, c.args[0]) }),
		}
	}
	return parent("revoke", "Shut out a person, a machine or a token, at once",
		party(events.RoleUser, "End every credential of a user or an admin", "admin"),
		party(events.RoleNode, "Remove a node; its containers are rerun elsewhere"),
		party(events.RoleController, "Remove a controller, unless the rest would have no quorum"),
		&cobra.Command{
			Use: "token ID", Short: `Withdraw a token that "weft credentials" lists`, Args: cobra.ExactArgs(1),
			RunE: c.connected(func(c *call) error { return c.weft.RevokeToken(c.ctx, c.args[0]) }),
		})
}

func (c *cli) credentials() *cobra.Command {
	return listing(c, "credentials", "List who has joined, and the tokens that can still be used", "ROLE NAME STATE GROUPS TOKEN",
		func(c *call) ([]events.CredentialInfo, error) { return c.weft.Credentials(c.ctx) },
		func(info events.CredentialInfo) []any {
			if info.Token != "" {
				info.Token += fmt.Sprintf(" (expires in %v)", time.Until(info.Expires.Time()).Round(time.Second))
			}
			return []any{info.Role, info.Name, info.State, strings.Join(info.Groups, ","), info.Token}
		})
}
