package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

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
		&cobra.Command{
			Use: "apply FILE", Short: "Apply a cluster file, whole or not at all", Args: cobra.ExactArgs(1),
			RunE: c.connected(func(c *call) error {
				var config events.Config
				if err := readYAML(c.Command, c.args[0], &config); err != nil {
					return err
				}
				return events.Within(c.args[0], c.weft.Configure(c.ctx, config))
			}),
		},
		&cobra.Command{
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
		})
}
