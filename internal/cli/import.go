package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/hadoop/importer"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
)

func (c *cli) importCommand() *cobra.Command {
	var size resources.Amounts
	yarn := &cobra.Command{
		Use:   "yarn DIR",
		Short: "Print the cluster file for a YARN configuration, and report what became of each setting",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, settings, err := importer.Import(args[0], size)
			if err != nil {
				return err
			}
			text, err := configText(config)
			if err != nil {
				return err
			}
			offline := &call{Command: command, format: c.format}
			return offline.show(map[string]any{"cluster_file": text, "settings": settings}, func(w io.Writer) {
				reportSettings(command.ErrOrStderr(), settings)
				say(w, "%s", text)
			})
		},
	}
	yarn.Flags().Var(program.Pairs(&size), "cluster-size", "what percentages are of, such as cpu=400,memory=2Ti")
	return parent("import", "Convert another manager's configuration", yarn)
}

func reportSettings(w io.Writer, settings []*importer.Setting) {
	counts := map[importer.Outcome]int{}
	for _, s := range settings {
		counts[s.Outcome]++
	}
	table(w, settings, "OUTCOME WHERE SETTING", func(s *importer.Setting) []any {
		return []any{s.Outcome, s.Place(), s.Name + ": " + s.Note}
	})
	say(w, "%d kept, %d approximated, %d ignored\n", counts[importer.Kept], counts[importer.Approximated], counts[importer.Ignored])
}
