package cli

import (
	"cmp"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/hadoop/clientconf"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
)

func (c *cli) hadoop() *cobra.Command {
	command := &cobra.Command{Use: "config DIR", Short: "Write what Hadoop's clients need, for HADOOP_CONF_DIR", Args: cobra.ExactArgs(1)}
	privacy := command.Flags().Bool("privacy", false, "encrypt calls even on loopback")
	command.RunE = c.connected(func(c *call) error {
		var access clientconf.Access
		if err := c.weft.Fetch(c.ctx, "/hadoop", &access); err != nil {
			return err
		}
		if err := clientconf.Write(c.args[0], access, *privacy); err != nil {
			return err
		}
		if cmp.Or(os.Getenv("HADOOP_USER_NAME"), program.UserName()) != access.User {
			c.weft.Notes("Hadoop names its directories after your login; set HADOOP_USER_NAME=" + access.User)
		}
		summary := struct {
			User    string    `json:"user"`
			Expires time.Time `json:"expires"`
			Web     []string  `json:"web"`
			RPC     []string  `json:"rpc"`
		}{User: access.User, Expires: access.Expires}
		for _, address := range access.Controllers {
			summary.Web, summary.RPC = append(summary.Web, transport.PagesPort.URL(address)), append(summary.RPC, transport.HadoopPort.At(address))
		}
		return c.show(summary, func(w io.Writer) {
			say(w, "Set HADOOP_CONF_DIR to %s. Its token is good until %s.\nThe REST API is at %s/ws/v1/cluster.\n", c.args[0], access.Expires.Format(time.DateOnly), summary.Web[0])
		})
	})
	return parent("hadoop", "Use the cluster from Spark, MapReduce and YARN's other clients", command)
}
