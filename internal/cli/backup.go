package cli

import (
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/report"
)

func (c *cli) backup() *cobra.Command {
	save := &cobra.Command{Use: "save FILE", Short: "Save the state, the shipped files and the cluster's key; keep the file secret", Args: cobra.ExactArgs(1)}
	withHistory := save.Flags().Bool("history", false, `include the history, for "weft replay"`)
	save.RunE = c.connected(func(c *call) error { return c.saveBackup(*withHistory) })
	return parent("backup", `Save or check a backup; "controller restore" restores one`, save,
		&cobra.Command{
			Use: "verify FILE", Short: "Check a backup from end to end; this needs no cluster", Args: cobra.ExactArgs(1),
			RunE: func(command *cobra.Command, args []string) error {
				return (&call{Command: command, format: c.format}).verifyBackup(args[0], func() error { return nil })
			},
		})
}

// saveBackup replaces the file only with a backup that has been verified.
func (c *call) saveBackup(withHistory bool) error {
	file, err := renameio.NewPendingFile(c.args[0], renameio.WithTempDir(filepath.Dir(c.args[0])))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // there is nothing more to try
	content, err := c.weft.Backup(c.ctx, withHistory)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, content.Close()); err != nil {
		return err
	}
	return c.verifyBackup(file.Name(), file.CloseAtomicallyReplace)
}

func (c *call) verifyBackup(path string, then func() error) error {
	b, err := backup.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(b.Close(), then()); err != nil {
		return err
	}
	summary := struct {
		Cluster    string          `json:"cluster"`
		Taken      events.WallTime `json:"taken"`
		Index      uint64          `json:"applied_index"`
		Hash       string          `json:"state_hash"`
		Apps       int             `json:"applications"`
		Unfinished int             `json:"unfinished"`
		Files      int             `json:"files"`
	}{b.Authority.Cluster(), b.Taken, b.State.Index, b.State.Hash(), b.State.Apps.Len(), b.State.Apps.Len() - b.State.Finished.Len(), len(b.Files)}
	if lost := len(report.NeededFiles(b.State, b.Taken)) - len(b.Files); lost > 0 {
		c.PrintErrf("note: no controller had %d of the shipped files, so the backup lacks them too\n", lost)
	}
	return c.show(summary, func(w io.Writer) {
		say(w, "The backup is whole. It was taken at %s, at entry %d.\nApplications: %d, of which %d unfinished. Shipped files: %d.\n",
			summary.Taken.Time().Format(time.RFC3339), summary.Index, summary.Apps, summary.Unfinished, summary.Files)
	})
}
