// Package program is the start-up and flag handling that Weft's programs share.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit is an error with an exit code of its own. Without a cause it prints nothing.
type Exit struct {
	Code  int
	Cause error
}

func (e Exit) Error() string { return fmt.Sprint(e.Cause) }

// Main runs a command and exits. SIGINT and SIGTERM end the command's context,
// and a second signal ends the process.
func Main(command *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, c.CommandPath())
	})
	err := command.ExecuteContext(ctx)
	if err == nil {
		os.Exit(0)
	}
	exit := Exit{1, err}
	if !errors.As(err, &exit) && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		exit = Exit{Code: 130}
	}
	if exit.Cause != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", command.Name(), exit.Cause)
	}
	os.Exit(exit.Code)
}

// Require marks flags as required.
func Require(command *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}
