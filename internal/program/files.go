package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/transport"
)

// MakePrivateDir leaves the directories above it open, since containers of
// other accounts may have to pass through them.
func MakePrivateDir(dir string) error {
	return cmp.Or(durable.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o755), durable.MkdirAll(dir, 0o700))
}

// CheckCluster refuses a path that holds another cluster's credential.
func CheckCluster(path, cluster string) error {
	if current, err := transport.LoadCredential(path); err == nil && current.Cluster() != cluster {
		return fmt.Errorf("%s is for another cluster; remove it, or use another directory or WEFT_HOME", path)
	}
	return nil
}

// SaveCredential makes the credential's directory too.
func SaveCredential(credential *transport.Credential, path string) error {
	if err := MakePrivateDir(filepath.Dir(path)); err != nil {
		return err
	}
	return credential.Save(path)
}

// ReadToken reads a join token from an argument, or for "-" from standard input.
func ReadToken(command *cobra.Command, text string) (transport.Token, error) {
	if text == "-" {
		data, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 64<<10))
		if err != nil {
			return transport.Token{}, err
		}
		text = string(data)
	}
	return transport.ParseToken(text)
}

// Join trades a token for a credential, and saves that at a path.
func Join(ctx context.Context, token transport.Token, kind events.Role, name, path string) (events.Identity, error) {
	// First, since a token may be good only once.
	if err := cmp.Or(CheckCluster(path, token.Cluster), MakePrivateDir(filepath.Dir(path))); err != nil {
		return events.Identity{}, err
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
		return events.Identity{}, fmt.Errorf("cannot write to %s: %w", filepath.Dir(path), err)
	}
	welcome, err := token.Join(ctx, kind, name)
	if err != nil {
		return events.Identity{}, err
	}
	_, self, err := welcome.Credential.TLS()
	return self, errors.Join(err, welcome.Credential.Save(path))
}

// UserName returns a name in the cluster for the account that runs this.
func UserName() string {
	if current, err := user.Current(); err == nil && (events.Identity{Role: events.RoleAdmin, Name: current.Username}).Check() == nil {
		return current.Username
	}
	return "admin"
}
