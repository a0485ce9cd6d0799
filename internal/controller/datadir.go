package controller

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/transport"
)

const settingsVersion = 1

// Place is where a controller is.
type Place struct {
	Address string `json:"address"`          // by which the cluster knows it
	Listen  string `json:"listen,omitempty"` // the host to listen on, if not that of Address
}

func (p Place) host() string { return cmp.Or(p.Listen, transport.Host(p.Address)) }

func (p Place) listenAt(port transport.Port) string {
	return net.JoinHostPort(p.host(), strconv.Itoa(port.Number(p.Address)))
}

// CheckPorts refuses a place at which a controller could not listen.
func (p Place) CheckPorts() error {
	for port := range transport.Port(transport.Ports) {
		listener, err := net.Listen("tcp", p.listenAt(port))
		if err != nil {
			return fmt.Errorf("a controller needs %d ports of this machine from %s on: %w", transport.Ports, p.Address, err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

// settings are written last, so a directory that has them is whole.
type settings struct {
	Version int `json:"version"`
	Place
	Epoch uint64            `json:"epoch"`           // controllers of another are shut out
	Moved map[string]string `json:"moved,omitempty"` // addresses in place of those that members joined with
}

// CredentialPath returns where a controller's directory has its credential.
func CredentialPath(dir string) string { return filepath.Join(dir, "credential.json") }

func settingsPath(dir string) string { return filepath.Join(dir, "controller.json") }

func loadSettings(dir string) (s settings, err error) {
	data, err := os.ReadFile(settingsPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf(`there is no controller in %s; "controller join" adds one to a cluster, and "controller init" founds a cluster`, dir)
	}
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err == nil && s.Version != settingsVersion {
		err = fmt.Errorf("it has format version %d; this release reads version %d", s.Version, settingsVersion)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", settingsPath(dir), err)
	}
	return s, nil
}

func (s settings) save(dir string) error {
	s.Version = settingsVersion
	data, _ := json.MarshalIndent(s, "", "  ") // plain fields always marshal
	return durable.WriteFile(settingsPath(dir), append(data, '\n'))
}

// checkEmpty lets nothing overwrite a controller, or what is left of one.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			return fmt.Errorf("%s is not empty; a new controller needs a directory of its own", dir)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Move tells a stopped controller the present address of each member, by name.
func Move(dir string, addresses map[string]string) error {
	s, err := loadSettings(dir)
	if err != nil {
		return err
	}
	s.Moved = addresses
	return s.save(dir)
}
