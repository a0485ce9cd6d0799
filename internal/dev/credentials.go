package dev

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// Issue makes a credential for this cluster.
func (c *Cluster) Issue(id events.Identity) (*transport.Credential, error) {
	first, err := transport.LoadCredential(c.process(controllerName(0)).credential())
	if err != nil {
		return nil, err
	}
	authority, err := first.Issuer()
	if err != nil {
		return nil, err
	}
	return authority.Issue(id, first.Controllers)
}

// writeCredentials gives each process, and the home, a credential with the
// plan's addresses. The first call makes the cluster's authority.
func (c *Cluster) writeCredentials(p *plan) error {
	first, err := transport.LoadCredential(c.process(controllerName(0)).credential())
	var authority *transport.Authority
	if err == nil {
		authority, err = first.Issuer()
	} else if errors.Is(err, fs.ErrNotExist) && !p.Founded {
		authority, err = transport.NewAuthority()
	}
	if err != nil {
		return err
	}
	admin, err := authority.Issue(events.Identity{Role: events.RoleAdmin, Name: userName()}, p.addresses())
	if err != nil {
		return err
	}
	path := client.CredentialPath(c.Home)
	if current, err := transport.LoadCredential(path); err == nil && current.Cluster() != admin.Cluster() {
		return fmt.Errorf("%s is for another cluster; remove it, or use another WEFT_HOME for a dev cluster", path)
	}
	names, _ := c.commands(p)
	for i, name := range names {
		id := events.Identity{Role: events.RoleNode, Name: name}
		if i < len(p.Ports) {
			id.Role = events.RoleController
		}
		credential, err := authority.Issue(id, p.addresses())
		if err == nil {
			err = errors.Join(os.MkdirAll(c.Dir(name), 0o700), credential.Save(c.process(name).credential()))
		}
		if err != nil {
			return err
		}
	}
	return admin.Save(path)
}

func userName() string {
	if current, err := user.Current(); err == nil && (events.Identity{Role: events.RoleAdmin, Name: current.Username}).Check() == nil {
		return current.Username
	}
	return "admin"
}
