package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

const (
	recordVersion = 1
	// The instance is in this directory's name, so that it lasts exactly as
	// long as the containers' records do, whatever happens to any one file.
	containersPrefix = "containers-"
)

// dataDir is an agent's directory, locked for its use.
type dataDir struct {
	lock           *flock.Flock
	containers     string // the supervisor's directory
	instance, boot uint64
}

// record says whose directory this is.
type record struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	Boot    uint64 `json:"boot"`
}

func openDataDir(dir, cluster, node string) (_ *dataDir, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	d := &dataDir{lock: flock.New(filepath.Join(dir, "lock"))}
	if err := program.MakePrivateDir(dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second) // a killed agent lets go in a moment
	defer cancel()
	if _, err := d.lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("another agent seems to be using %s: %w", dir, err)
	}
	if d.boot, err = recordBoot(filepath.Join(dir, "agent.json"), cluster, node); err != nil {
		return nil, err
	}
	if d.containers, d.instance, err = findContainers(dir); d.containers == "" && err == nil {
		d.instance = transport.RandomID()
		d.containers = filepath.Join(dir, containersPrefix+strconv.FormatUint(d.instance, 16))
		err = os.Mkdir(d.containers, 0o700)
	}
	return d, err
}

func recordBoot(path, cluster, node string) (uint64, error) {
	last := record{Version: recordVersion, Cluster: cluster, Node: node}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		slog.Warn("writing a damaged file anew", "file", path, "error", err)
	case last.Version != recordVersion:
		return 0, fmt.Errorf("%s has format version %d; this release reads version %d", path, last.Version, recordVersion)
	case last.Cluster != cluster || last.Node != node:
		return 0, fmt.Errorf("%s belongs to node %s of cluster %s, not to node %s of cluster %s; use another directory",
			filepath.Dir(path), last.Node, last.Cluster, node, cluster)
	}
	// The clock keeps the count rising even if the file was lost.
	next := record{recordVersion, cluster, node, max(last.Boot+1, uint64(time.Now().Unix()))}
	if data, err = json.Marshal(next); err != nil {
		return 0, err
	}
	return next.Boot, renameio.WriteFile(path, data, 0o600)
}

func findContainers(dir string) (path string, instance uint64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if hex, found := strings.CutPrefix(entry.Name(), containersPrefix); found {
			instance, err = strconv.ParseUint(hex, 16, 64)
			return filepath.Join(dir, entry.Name()), instance, err
		}
	}
	return "", 0, err
}

func serveSupervisor(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	containers, _, err := findContainers(dir)
	if containers == "" || err != nil {
		return errors.Join(fmt.Errorf("no agent has used %s", dir), err)
	}
	return supervisor.Serve(containers)
}

// StopContainers ends every container of the agent that used dir, and their
// supervisor. The agent must have stopped.
func StopContainers(dir string) error {
	containers, _, err := findContainers(dir)
	if containers == "" {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	return supervisor.Shutdown(containers)
}
