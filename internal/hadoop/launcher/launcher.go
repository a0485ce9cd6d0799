// Package launcher is the first program of a Hadoop container. It fetches the
// container's local resources, lays out its directories as YARN does, and
// becomes its command.
//
// It runs inside the container, as its account. So the agent never opens a path
// that a user has named, and a launch does not depend on the agent staying up.
package launcher

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/program"
)

// SpecVersion is checked, since the binary may be replaced under a running agent.
const SpecVersion = 1

const (
	privateDir    = 0o700
	privateFile   = 0o600
	exitCannotRun = 126
)

// Spec describes one container. Its file is in a directory that is the
// container's alone, and that is deleted when it ends.
type Spec struct {
	Version   int
	Context   []byte // a pb.LaunchContext
	User      string
	Container string            // its id
	Variables map[string]string // the node's, which the application cannot change
	AppDir    string            // lasts as long as the application
	CacheDir  string            // the user's
	CacheSize int64
}

// Command returns the hidden command that runs a launcher.
func Command() *cobra.Command {
	return &cobra.Command{
		Use: "launch SPEC", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			signal.Reset() // the cache survives a sudden end, and a wait for a lock has no other
			return program.Exit{Code: exitCannotRun, Cause: run(command.Context(), args[0])}
		},
	}
}

// container is a Spec that is being carried out.
type container struct {
	Spec
	launch  pb.LaunchContext
	private string // the directory of the spec
}

func (c *container) workDir() string { return filepath.Join(c.AppDir, c.Container) }
func (c *container) logDir() string  { return filepath.Join(c.private, "logs") }
func (c *container) tokens() string  { return filepath.Join(c.workDir(), "container_tokens") }
func (c *container) script() string  { return filepath.Join(c.workDir(), "launch_container.sh") }

// run returns only if the command cannot be started.
func run(ctx context.Context, specPath string) error {
	c := &container{private: filepath.Dir(specPath)}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return fmt.Errorf("a Hadoop container needs bash: %w", err)
	}
	return program.Steps(
		func() error { return c.read(specPath) },
		c.layOut,
		c.linkLogs,
		c.writeScript,
		func() error { return c.localize(ctx) },
		ctx.Err,
		func() error { return syscall.Exec(bash, []string{"bash", c.script()}, os.Environ()) },
	)
}

func (c *container) read(specPath string) error {
	data, err := os.ReadFile(specPath)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &c.Spec); err != nil {
		return fmt.Errorf("%s: %w", specPath, err)
	}
	if c.Version != SpecVersion {
		return fmt.Errorf("%s has format version %d, and this release reads version %d; restart the agent", specPath, c.Version, SpecVersion)
	}
	return proto.Unmarshal(c.Context, &c.launch)
}

// layOut gives the working directory YARN's name for it. That is only a link,
// so that the supervisor deletes this one as it does any container's.
func (c *container) layOut() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return program.Steps(
		func() error { return os.RemoveAll(c.workDir()) }, // ids come again after a cluster is restored
		func() error { return os.Symlink(dir, c.workDir()) },
		func() error { return os.Mkdir("tmp", privateDir) },
		func() error { return os.WriteFile(c.tokens(), c.launch.GetTokens(), privateFile) },
	)
}
