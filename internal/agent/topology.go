package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/conf"
)

const (
	lookupTimeout         = 5 * time.Second
	topologyScriptTimeout = 30 * time.Second
)

// rackFrom finds a node's rack with a Hadoop topology script or table. The
// first of its addresses and names that has a rack decides.
func rackFrom(ctx context.Context, script, table string, names ...string) (string, error) {
	rackOf := func(host string) (string, error) { return askTopologyScript(ctx, script, host) }
	switch {
	case script == "" && table == "":
		return events.DefaultRack, nil
	case script != "" && table != "":
		return "", errors.New("give a topology script or a topology table, but not both")
	case table != "":
		racks, err := readTopologyTable(table)
		if err != nil {
			return "", fmt.Errorf("the topology table: %w", err)
		}
		rackOf = func(host string) (string, error) {
			return cmp.Or(racks[strings.ToLower(host)], events.DefaultRack), nil
		}
	}
	for _, host := range addressesThenNames(ctx, names) {
		rack, err := rackOf(host)
		if err == nil {
			err = (&events.Register{Instance: 1, Rack: rack}).Check()
		}
		if err != nil {
			return "", fmt.Errorf("the rack of %s from %s: %w", host, cmp.Or(script, table), err)
		}
		if rack != events.DefaultRack {
			return rack, nil
		}
	}
	return events.DefaultRack, nil
}

// addressesThenNames puts addresses first, because Hadoop resolves a name before it asks.
func addressesThenNames(ctx context.Context, names []string) (hosts []string) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var addresses []string
	for _, name := range names {
		found, _ := net.DefaultResolver.LookupHost(ctx, name) // a name need not resolve
		addresses = append(addresses, found...)
	}
	for _, host := range slices.Concat(addresses, names) {
		if host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// readTopologyTable reads lines of a host and its rack. Hadoop skips other
// lines, which hides a mistake until data is in the wrong place.
func readTopologyTable(path string) (map[string]string, error) {
	text, err := conf.ReadText(path)
	racks := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if columns := strings.Fields(line); len(columns) == 2 {
			racks[strings.ToLower(columns[0])] = columns[1]
		} else if len(columns) > 0 {
			return nil, fmt.Errorf("%s:%d: a line must be a host and a rack, with spaces between", path, i+1)
		}
	}
	return racks, err
}

func askTopologyScript(ctx context.Context, script, host string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, topologyScriptTimeout)
	defer cancel()
	script, err := filepath.Abs(script) // a file, and not a name to look for on the PATH
	if err != nil {
		return "", err
	}
	var output, complaint firstBytes
	command := exec.CommandContext(ctx, script, host)
	command.Stdout, command.Stderr = &output, &complaint
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	switch err := command.Run(); {
	case ctx.Err() != nil:
		return "", fmt.Errorf("the script did not finish: %w", ctx.Err())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", errors.New(strings.TrimSuffix(events.OneLine(fmt.Sprintf("%v: %s", err, strings.TrimSpace(string(complaint)))), ": "))
	}
	return strings.TrimSpace(string(output)), nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), events.MaxMessage-len(*b))]...)
	return len(data), nil
}
