package program

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
)

// AddLogFlag lets a daemon log in JSON.
func AddLogFlag(command *cobra.Command) {
	command.PersistentFlags().Func("log-format", "text or json (default text)", func(format string) error {
		if format == "json" {
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
		} else if format != "text" {
			return errors.New("it must be text or json")
		}
		return nil
	})
}
