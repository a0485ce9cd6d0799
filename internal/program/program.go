// Package program is the start-up and flag handling that Weft's programs share.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit is an error with an exit code of its own. Without a cause it prints nothing.
type Exit struct {
	Code  int
	Cause error
}

func (e Exit) Error() string { return fmt.Sprint(e.Cause) }

// Removed is the exit code of a daemon that has no place in its cluster, and must not be restarted.
const Removed = 3

// Main runs a command and exits. SIGINT and SIGTERM end the command's context,
// and a second signal ends the process.
func Main(command *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	command.SilenceUsage, command.SilenceErrors, command.Version = true, true, Release()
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

// release is set when a release is built.
var release string

// Release returns the version of this build.
func Release() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// Steps takes steps until one fails.
func Steps(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Require marks flags as required.
func Require(command *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}
