package controller

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/client"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/history"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
	"github.com/weft/weft/transport/bus"
)

// DefaultDir is where a controller keeps its data.
const DefaultDir = "/var/lib/weft/controller"

// flags are those of all the controller's commands.
type flags struct {
	site    Site
	admin   Admin
	history history.Limits
}

// Command returns the command line of a controller.
func Command() *cobra.Command {
	f := new(flags)
	command := &cobra.Command{
		Use: "controller", Short: "Run one of a cluster's controllers, or set one up", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return Run(command.Context(), f.site.Dir, f.history) },
	}
	f.addHistory(command)
	command.PersistentFlags().StringVar(&f.site.Dir, "dir", DefaultDir, "the controller's directory")
	program.AddLogFlag(command)
	command.AddCommand(f.initCommand(), f.joinCommand(), f.restoreCommand(), f.recoverCommand(), &cobra.Command{
		Use: "nats-config", Short: "Print what the servers of an external NATS cluster need in their configuration", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return printNATSConfig(command, f.site.Dir) },
	})
	return command
}

// setUp makes a command that prepares a directory, and says what it has done.
func (f *flags) setUp(command *cobra.Command, prepare func(args []string) (done string, err error)) *cobra.Command {
	run := command.Flags().Bool("run", false, "then run the controller")
	command.RunE = func(command *cobra.Command, args []string) error {
		done, err := prepare(args)
		if err != nil {
			return err
		}
		if command.PrintErrln(done); *run {
			return Run(command.Context(), f.site.Dir, f.history)
		}
		return nil
	}
	return command
}

func (f *flags) addHistory(command *cobra.Command) {
	f.history = history.DefaultLimits
	command.PersistentFlags().Func("history-size", "keep at most this `SIZE` of history on disk (default 4Gi)", func(text string) (err error) {
		if f.history.Size, err = resources.Bytes.Parse(text); err == nil && f.history.Size < 1<<20 {
			return errors.New("it must be at least 1Mi")
		}
		return err
	})
	command.PersistentFlags().Func("history-age", "keep history for this `DURATION`, such as 12h or 90d (default 30d)", func(text string) (err error) {
		if f.history.Age, err = program.ParseDuration(text); err == nil && f.history.Age < time.Minute {
			return errors.New("it must be at least 1m")
		}
		return err
	})
}

func (f *flags) addSite(command *cobra.Command) {
	host, _ := os.Hostname() // without one, the flags must be given
	command.Flags().StringVar(&f.site.Name, "name", host, "the controller's name")
	command.Flags().StringVar(&f.site.Address, "address", host, fmt.Sprintf("`HOST[:PORT]` at which others reach it; it takes %d ports, by default from %d", transport.Ports, transport.DefaultPort))
	command.Flags().StringVar(&f.site.Listen, "listen", "", "the `HOST` to listen on, such as 0.0.0.0 (default: that of --address)")
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		if f.site.Address, err = transport.ParseAddress(f.site.Address); err != nil {
			return err
		}
		// Debian gives a machine's own name a loopback address.
		if host := transport.Host(f.site.Address); f.site.Listen == "" && host != "localhost" && net.ParseIP(host) == nil && isLoopback(f.site.Address) {
			return fmt.Errorf("%s has a loopback address on this machine, where no other could reach it; give its real one as --address, or --listen 0.0.0.0", host)
		}
		return nil
	}
}

func isLoopback(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && resolved.IP.IsLoopback()
}

func (f *flags) addAdmin(command *cobra.Command) {
	command.Flags().StringVar(&f.admin.Name, "admin", cmp.Or(os.Getenv("SUDO_USER"), program.UserName()), "who gets an admin's credential, in WEFT_HOME")
}

// withAdmin does what also gives the admin a credential, and says so.
func (f *flags) withAdmin(do func() error) (string, error) {
	home, err := client.Home()
	if f.admin.CredentialPath = client.CredentialPath(home); err == nil {
		err = do()
	}
	return fmt.Sprintf("%s is the cluster's only controller, at %s. The credential of admin %s is %s.", f.site.Name, f.site.Address, f.admin.Name, f.admin.CredentialPath), err
}

func (f *flags) initCommand() *cobra.Command {
	command := &cobra.Command{Use: "init", Short: "Found a cluster: its authority, its first controller and an admin's credential", Args: cobra.NoArgs}
	f.addSite(command)
	f.addAdmin(command)
	readBus := addBusFlags(command)
	return f.setUp(command, func([]string) (string, error) {
		external, err := readBus()
		if err != nil {
			return "", err
		}
		return f.withAdmin(func() error { return Init(external, f.admin, f.site) })
	})
}

func addBusFlags(command *cobra.Command) func() (*transport.ExternalBus, error) {
	servers := command.Flags().StringSlice("nats", nil, "use the NATS cluster at these `HOST:PORT,...` in place of the controllers' own")
	authority := command.Flags().String("nats-authority", "", "a PEM `FILE` that vouches for those servers (default: the system's authorities)")
	return func() (*transport.ExternalBus, error) { return externalBus(*servers, *authority) }
}

func externalBus(servers []string, authorityFile string) (*transport.ExternalBus, error) {
	if len(servers) == 0 {
		if authorityFile != "" {
			return nil, errors.New("--nats-authority needs --nats")
		}
		return nil, nil
	}
	external := new(transport.ExternalBus)
	for _, server := range servers {
		external.Servers = append(external.Servers, strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(server), "nats://"), "tls://"))
	}
	if authorityFile != "" {
		data, err := os.ReadFile(authorityFile)
		if err != nil {
			return nil, err
		}
		external.Authority = string(data)
	}
	return external, external.Check()
}

func printNATSConfig(command *cobra.Command, dir string) error {
	credential, err := transport.LoadCredential(CredentialPath(dir))
	if err != nil {
		return err
	}
	authority, err := credential.Issuer()
	if err == nil {
		_, err = fmt.Fprint(command.OutOrStdout(), bus.ServerConfig(authority))
	}
	return err
}

func (f *flags) joinCommand() *cobra.Command {
	command := &cobra.Command{Use: "join TOKEN", Short: `Add a controller to a cluster, with a token from "weft invite controller"`, Args: cobra.ExactArgs(1)}
	f.addSite(command)
	return f.setUp(command, func(args []string) (string, error) {
		token, err := program.ReadToken(command, args[0])
		if err != nil {
			return "", err
		}
		name, err := Join(command.Context(), token, f.site)
		return name + " has joined. It votes once it runs and has caught up.", err
	})
}

func (f *flags) restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore FILE", Short: "Make the first controller of a cluster that goes on from a backup", Args: cobra.ExactArgs(1)}
	f.addSite(command)
	f.addAdmin(command)
	readBus := addBusFlags(command)
	return f.setUp(command, func(args []string) (string, error) {
		external, err := readBus()
		if err != nil {
			return "", err
		}
		from, err := backup.Open(args[0])
		if err != nil {
			return "", err
		}
		from.Authority.Bus = cmp.Or(external, from.Authority.Bus)
		done, err := f.withAdmin(func() error { return Restore(from, f.admin, f.site) })
		return done, errors.Join(err, from.Close())
	})
}

func (f *flags) recoverCommand() *cobra.Command {
	command := &cobra.Command{Use: "recover", Short: "Make this stopped controller the only one, when a majority is gone for good", Args: cobra.NoArgs}
	sure := command.Flags().Bool("others-are-gone", false, "confirm that the other controllers will never run again")
	return f.setUp(command, func([]string) (string, error) {
		if !*sure {
			return "", errors.New("this drops whatever only the other controllers had; if they can be started again, do that, and otherwise confirm with --others-are-gone")
		}
		view, err := Recover(f.site.Dir)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("This is now the only controller. It goes on from entry %d, of %s.", view.Index, view.Stamp.Wall.Time().Format(time.RFC3339)), nil
	})
}
