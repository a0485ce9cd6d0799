package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/controller/replica"
	"github.com/weft/weft/internal/controller/store"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/state"
	"github.com/weft/weft/transport"
	"github.com/weft/weft/transport/bus"
)

// Site is a controller that is yet to be made.
type Site struct {
	Name, Dir string
	Place
}

// check finds what it can before anything is written, or a token is spent.
func (s Site) check() error {
	return cmp.Or(events.Identity{Role: events.RoleController, Name: s.Name}.Check(), checkEmpty(s.Dir), s.CheckPorts())
}

// Admin is a person who gets a credential when a cluster is founded or restored.
type Admin struct{ Name, CredentialPath string }

// epoch is a stretch of a cluster's life that begins with a new group of controllers.
type epoch struct {
	authority *transport.Authority
	bus       *transport.ExternalBus
	from      *state.State
	wholeAt   events.WallTime // from lacks nothing that had happened by then
}

// Init founds a cluster, with a new authority. The admin may have no name.
func Init(external *transport.ExternalBus, admin Admin, sites ...Site) error {
	authority, err := transport.NewAuthority()
	for _, site := range sites {
		err = cmp.Or(err, site.check())
	}
	if err != nil {
		return err
	}
	return epoch{authority: authority, bus: external, from: state.New()}.begin(admin, sites, nil)
}

// Restore makes the first controller of a cluster that goes on from a backup.
func Restore(from *backup.Backup, admin Admin, site Site) error {
	authority, err := from.Authority.Issuer()
	if err := cmp.Or(err, site.check()); err != nil {
		return err
	}
	if external := from.Authority.Bus; external != nil && bus.InUse(external, authority) {
		return errors.New("controllers of this cluster are running on its NATS servers; stop them, or give other servers with --nats")
	}
	return epoch{authority, from.Authority.Bus, from.State, from.Taken}.begin(admin, []Site{site}, from.CopyFiles)
}

// Recover makes a stopped controller the only one of its cluster, and returns the state that it had.
func Recover(dir string) (*state.State, error) {
	s, err := loadSettings(dir)
	if err != nil {
		return nil, err
	}
	keyring, err := transport.Open(CredentialPath(dir))
	if err != nil {
		return nil, err
	}
	authority, err := keyring.Credential().Issuer()
	if err != nil {
		return nil, err
	}
	view, err := replica.Read(dir)
	if err != nil {
		return nil, err
	}
	if view.Index == 0 {
		return nil, errors.New("this controller never received the cluster's state; recover another, or restore a backup")
	}
	name := keyring.Self().Name
	s.Address = cmp.Or(s.Moved[name], s.Address)
	return view, epoch{authority, keyring.Credential().Bus, view, view.Stamp.Wall}.begin(Admin{}, []Site{{name, dir, s.Place}}, nil)
}

func (e epoch) begin(admin Admin, sites []Site, files func(store.Put) error) error {
	now := time.Now()
	// By the clock, so that two restores of one backup differ.
	found := &events.Found{Epoch: max(e.from.Epoch+1, uint64(now.Unix())), Lost: now.Sub(e.wholeAt.Time()), Admin: admin.Name}
	route := transport.Route{Bus: e.bus}
	for _, site := range sites {
		found.Controllers, route.Controllers = append(found.Controllers, site.Name), append(route.Controllers, site.Address)
	}
	view, err := fsm.Found(e.from, transport.Wall(now), found)
	if err != nil {
		return err
	}
	issue := func(role events.Role, name, path string) error {
		party, _ := view.Party(role, name)
		credential, err := e.authority.Issue(party.Enrolment, route)
		if err != nil {
			return err
		}
		return program.SaveCredential(credential, path)
	}
	if admin.Name != "" {
		if err := program.CheckCluster(admin.CredentialPath, e.authority.Cluster()); err != nil {
			return err
		}
	}
	var voters []replica.Member
	for _, site := range sites {
		party, _ := view.Party(events.RoleController, site.Name)
		voters = append(voters, replica.Member{Identity: party.Identity, Address: site.Address})
	}
	for _, site := range sites {
		if err := program.Steps(
			func() error { return makeDir(site.Dir) },
			func() error { return storeFiles(site.Dir, files) },
			func() error { return replica.Found(site.Dir, view, voters) },
			func() error { return issue(events.RoleController, site.Name, CredentialPath(site.Dir)) },
			func() error { return settings{Place: site.Place, Epoch: found.Epoch}.save(site.Dir) },
		); err != nil {
			return err
		}
	}
	if admin.Name == "" {
		return nil
	}
	return issue(events.RoleAdmin, admin.Name, admin.CredentialPath)
}

// makeDir also closes a directory that exists, since Raft's snapshots are open to all.
func makeDir(dir string) error { return cmp.Or(program.MakePrivateDir(dir), os.Chmod(dir, 0o700)) }

func storeFiles(dir string, files func(store.Put) error) error {
	if files == nil {
		return nil
	}
	into, err := store.Open(dir)
	if err != nil {
		return err
	}
	return files(into.Put)
}

// Join makes a controller of an existing cluster. It votes once it runs and has caught up.
func Join(ctx context.Context, token transport.Token, site Site) (name string, err error) {
	if _, err := os.Stat(settingsPath(site.Dir)); err == nil {
		return "", fmt.Errorf("%s has a controller already; to replace it, revoke it and empty the directory", site.Dir)
	}
	if err := site.check(); err != nil {
		return "", err
	}
	var welcome *transport.Welcome
	if err := program.Steps(
		func() error { return makeDir(site.Dir) },
		func() (err error) { welcome, err = token.Join(ctx, events.RoleController, site.Name); return err },
		func() error { return replica.Prepare(site.Dir) },
		func() error { return welcome.Credential.Save(CredentialPath(site.Dir)) },
		func() error { return settings{Place: site.Place, Epoch: welcome.Epoch}.save(site.Dir) },
	); err != nil {
		return "", err
	}
	_, self, err := welcome.Credential.TLS()
	return self.Name, err
}
