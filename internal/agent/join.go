package agent

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
)

func joinCommand(credentialPath func() string, runAgent func(*cobra.Command, []string) error) *cobra.Command {
	command := &cobra.Command{Use: "join TOKEN", Short: `Add this machine to a cluster, with a token from "weft invite node"`, Args: cobra.ExactArgs(1)}
	host, _ := os.Hostname() // without one, the flag must be given
	name := command.Flags().String("name", host, "the node's name, unless the token has one")
	run := command.Flags().Bool("run", false, "then run the agent")
	command.RunE = func(_ *cobra.Command, args []string) error {
		token, err := program.ReadToken(command, args[0])
		if err != nil {
			return err
		}
		self, err := join(command.Context(), token, *name, credentialPath())
		if err != nil {
			return err
		}
		if command.PrintErrf("This machine has joined as %s.\n", self); *run {
			return runAgent(command, nil)
		}
		return nil
	}
	return command
}

// join is safe to repeat: a node that has joined keeps its name and its credential.
func join(ctx context.Context, token transport.Token, name, path string) (events.Identity, error) {
	if held, err := transport.Open(path); err == nil && held.Credential().Cluster() == token.Cluster {
		credential := *held.Credential()
		credential.Controllers, name = token.Controllers, held.Self().Name
		switch err := tryCredential(ctx, &credential); {
		case err == nil:
			return held.Self(), credential.Save(path)
		case !errors.Is(err, events.Unauthenticated):
			return held.Self(), err
		}
	}
	return program.Join(ctx, token, events.RoleNode, name, path)
}

func tryCredential(ctx context.Context, credential *transport.Credential) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	keyring, _ := transport.Hold(credential) // it has been read once
	conn, err := transport.Dial(keyring)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(ctx, &events.Refresh{}, 0, nil)
}
