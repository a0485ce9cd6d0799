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

	"github.com/weft/weft/internal/durable"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

const (
	recordVersion = 1
	// The instance is in this directory's name, so that it lasts exactly as
	// long as the containers' records do, whatever happens to any one file.
	containersPrefix = "containers-"
	// The count of starts is in a name too, where a full disk or an emptied file cannot lose it.
	bootPrefix = "boot-"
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
	if err := claim(filepath.Join(dir, "agent.json"), cluster, node); err != nil {
		return nil, err
	}
	d.boot = countBoot(dir)
	if d.containers, d.instance, err = findNumbered(dir, containersPrefix); d.containers == "" && err == nil {
		d.instance = transport.RandomID()
		d.containers = numbered(dir, containersPrefix, d.instance)
		err = durable.MkdirAll(d.containers, 0o700)
	}
	return d, err
}

// claim refuses the directory of another node.
func claim(path, cluster, node string) error {
	own := record{recordVersion, cluster, node}
	last := own
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	switch {
	case err != nil:
		if !errors.Is(err, fs.ErrNotExist) {
			slog.Warn("writing a damaged file anew", "file", path, "error", err)
		}
		data, _ = json.Marshal(own) // plain fields always marshal
		warnUnrecorded(durable.WriteFile(path, data))
	case last.Version != recordVersion:
		return fmt.Errorf("%s has format version %d; this release reads version %d", path, last.Version, recordVersion)
	case last != own:
		return fmt.Errorf("%s belongs to node %s of cluster %s, not to node %s of cluster %s; use another directory",
			filepath.Dir(path), last.Node, last.Cluster, node, cluster)
	}
	return nil
}

// countBoot must return more each time, or the cluster takes the agent for an
// earlier one. The clock sees to that if the name is lost, and the name if the clock goes back.
func countBoot(dir string) uint64 {
	path, last, err := findNumbered(dir, bootPrefix)
	boot := max(last+1, uint64(time.Now().UnixMilli()))
	if next := numbered(dir, bootPrefix, boot); path == "" {
		err = errors.Join(err, os.WriteFile(next, nil, 0o600))
	} else {
		err = errors.Join(err, os.Rename(path, next))
	}
	warnUnrecorded(errors.Join(err, durable.SyncDir(dir)))
	return boot
}

// warnUnrecorded does no more, since a full disk must not keep an agent from its containers.
func warnUnrecorded(err error) {
	if err != nil {
		slog.Warn("recording the agent's start", "error", err)
	}
}

func numbered(dir, prefix string, number uint64) string {
	return filepath.Join(dir, prefix+strconv.FormatUint(number, 16))
}

func findNumbered(dir, prefix string) (path string, number uint64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if hex, found := strings.CutPrefix(entry.Name(), prefix); found {
			number, err = strconv.ParseUint(hex, 16, 64)
			return filepath.Join(dir, entry.Name()), number, err
		}
	}
	return "", 0, err
}

func serveSupervisor(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	containers, _, err := findNumbered(dir, containersPrefix)
	if containers == "" || err != nil {
		return errors.Join(fmt.Errorf("no agent has used %s", dir), err)
	}
	return supervisor.Serve(containers)
}

// StopContainers ends every container of the agent that used dir, and their
// supervisor. The agent must have stopped.
func StopContainers(dir string) error {
	containers, _, err := findNumbered(dir, containersPrefix)
	if containers == "" {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	return supervisor.Shutdown(containers)
}
