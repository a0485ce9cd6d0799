package cli

import (
	"fmt"
	"html"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/transport"
)

func (c *cli) withToken(command *cobra.Command, life time.Duration, use func(*call, transport.Bearer) error) *cobra.Command {
	command.Flags().DurationVar(&life, "valid-for", life, "how long the token is good, up to the life of your certificates")
	command.RunE = c.connected(func(c *call) error {
		var bearer transport.Bearer
		if err := c.weft.Fetch(c.ctx, fmt.Sprint("/token?life=", life.Milliseconds(), "ms"), &bearer); err != nil {
			return err
		}
		return use(c, bearer)
	})
	return command
}

func (c *cli) token() *cobra.Command {
	command := &cobra.Command{Use: "token", Short: "Print a token for the HTTP API, with your own rights", Args: cobra.NoArgs}
	return c.withToken(command, time.Hour, func(c *call, bearer transport.Bearer) error {
		return c.show(bearer, func(w io.Writer) { say(w, "%s\n", bearer.Token) })
	})
}

func (c *cli) ui() *cobra.Command {
	command := &cobra.Command{Use: "ui", Short: "Open the web UI, signed in", Args: cobra.NoArgs}
	only := command.Flags().Bool("print", false, "print the address, which has your token in it, and open nothing")
	return c.withToken(command, 12*time.Hour, func(c *call, bearer transport.Bearer) error {
		address := bearer.URL + "/#token=" + bearer.Token
		if !*only {
			err := openPrivately(address)
			if err == nil {
				return nil
			}
			c.weft.Notes(fmt.Sprintf("no browser opened (%v); open this address yourself", err))
		}
		return c.show(map[string]string{"url": address}, func(w io.Writer) { say(w, "%s\n", address) })
	})
}

// openPrivately goes by way of a file, since any account can read a browser's arguments.
func openPrivately(address string) error {
	home, err := client.Home()
	if err != nil {
		return err
	}
	path := filepath.Join(home, "open-ui.html")
	if err := renameio.WriteFile(path, fmt.Appendf(nil, `<meta http-equiv="refresh" content="0;url=%s">`, html.EscapeString(address)), 0o600); err != nil {
		return err
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	return exec.Command(opener, path).Run()
}
