package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/controller"
	"github.com/weft/weft/internal/doctor"
	"github.com/weft/weft/transport"
)

// longReport is the length from which a table leaves out what is well.
const longReport = 60

func (c *cli) doctor() *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Check ports, clocks, disks, cgroups and certificates; fail on a fault", Args: cobra.NoArgs}
	dir := command.Flags().String("machine", "", "check only this machine, before it joins, for data kept in this `DIR`")
	address := command.Flags().String("address", "localhost", "with --machine, the `HOST[:PORT]` of a controller here")
	onCluster := c.connected(func(c *call) error { return c.showFindings(doctor.Cluster(c.ctx, c.weft)) })
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *dir == "" {
			return onCluster(command, args)
		}
		parsed, err := transport.ParseAddress(*address)
		if err != nil {
			return err
		}
		return (&call{Command: command, format: c.format}).showFindings(doctor.Machine(*dir, controller.Place{Address: parsed}))
	}
	return command
}

func (c *call) showFindings(findings []doctor.Finding) error {
	err := c.show(findings, func(w io.Writer) {
		shown := findings
		if len(findings) > longReport {
			shown = slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Verdict == doctor.OK })
			defer say(w, "%d more checks passed.\n", len(findings)-len(shown))
		}
		table(w, shown, "SUBJECT CHECK VERDICT DETAIL", func(f doctor.Finding) []any { return []any{f.Subject, f.Check, f.Verdict, f.Detail} })
	})
	if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Fault }) {
		err = errors.New("there are faults")
	}
	return err
}
