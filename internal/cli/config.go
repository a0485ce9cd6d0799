package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/yamlfile"
)

// readYAML reads a file, or standard input for "-".
func readYAML(command *cobra.Command, path string, into any) (err error) {
	source := command.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		source = file
	}
	if err := yamlfile.Read(source, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func configText(config events.Config) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(config), encoder.Close())
	return text.String(), err
}

func (c *cli) config() *cobra.Command {
	return parent("config", "Show or change the cluster file",
		c.applyConfig(),
		withAt(&cobra.Command{
			Use: "show", Short: "Print the cluster file in force", Args: cobra.NoArgs,
			RunE: c.connected(func(c *call) error {
				config, err := c.weft.Config(c.ctx)
				if err != nil {
					return err
				}
				text, err := configText(config)
				var plain any // so that JSON has the file's keys and units
				if err := errors.Join(err, yaml.Unmarshal([]byte(text), &plain)); err != nil {
					return err
				}
				return c.show(plain, func(w io.Writer) { say(w, "%s", text) })
			}),
		}))
}

func (c *cli) applyConfig() *cobra.Command {
	command := &cobra.Command{Use: "apply FILE", Short: "Check a cluster file, show what it changes, and apply it whole", Args: cobra.ExactArgs(1)}
	dryRun := command.Flags().Bool("dry-run", false, "check it and show the changes, but apply nothing")
	command.RunE = c.connected(func(c *call) error {
		var config events.Config
		if err := readYAML(c.Command, c.args[0], &config); err != nil {
			return err
		}
		current, err := c.weft.Config(c.ctx)
		if err != nil {
			return err
		}
		before, err := configText(current)
		after, err2 := configText(config.Keeping(current))
		if err := errors.Join(err, err2); err != nil {
			return err
		}
		apply := c.weft.Configure
		if *dryRun {
			apply = c.weft.CheckConfig
		}
		if err := apply(c.ctx, config); err != nil {
			return events.Within(c.args[0], err)
		}
		changes := string(diff.Diff("in force", []byte(before), c.args[0], []byte(after)))
		return c.show(map[string]any{"applied": !*dryRun, "diff": changes}, func(w io.Writer) {
			say(w, "%s", cmp.Or(changes[strings.IndexByte(changes, '\n')+1:], "Nothing changes.\n"))
		})
	})
	return command
}
