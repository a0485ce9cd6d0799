package controller

import (
	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
)

// Command returns the command line of a controller.
func Command() *cobra.Command {
	var config Config
	var credential string
	var members []string
	command := &cobra.Command{
		Use:   "controller --dir DIR --credential FILE --member NAME=HOST:PORT...",
		Short: "Run one of a cluster's controllers",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Members, err = ParseMembers(members); err != nil {
				return err
			}
			if config.Credential, err = transport.LoadCredential(credential); err != nil {
				return err
			}
			return Run(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Dir, "dir", "", "directory for the log and snapshots")
	flags.StringVar(&credential, "credential", "", "this controller's credential, which names it")
	flags.StringArrayVar(&members, "member", nil, "a controller, this one included; it listens on PORT and the next two (repeatable)")
	flags.BoolVar(&config.Found, "found", false, "found a new cluster of the members if the directory is empty; give it on the first start only")
	flags.StringVar(&config.Monitor, "monitor", "", "serve /metrics, /healthz and /readyz over HTTPS at this `HOST:PORT`")
	program.Require(command, "dir", "credential", "member")
	return command
}
