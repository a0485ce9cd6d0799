//go:build linux

package supervisor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
)

// Enforceable says which of "cpu", "memory" and "pids" this process could
// enforce for containers here, by trying. On cgroup v2 that can move the caller
// into a child of its cgroup; see the package's documentation.
func Enforceable() []string {
	parents, _ := makeParents(hostCgroupVersion(), "weft-probe-"+rand.Text())
	warn("cannot remove a cgroup", removeCgroups(distinct(parents)))
	return slices.Sorted(maps.Keys(parents))
}

// makeParents returns a cgroup with that name for each controller that works,
// and why the others do not.
func makeParents(version cgroupVersion, name string) (parents map[string]string, refusals error) {
	parents = map[string]string{}
	var unusable []string
	for _, controller := range controllers {
		dir, err := version.makeParent(controller, name)
		if err == nil {
			err = probe(version, controller, dir)
		}
		if err == nil {
			parents[controller] = dir
			continue
		}
		refusals = errors.Join(refusals, fmt.Errorf("%s: %w", controller, err))
		if dir != "" {
			unusable = append(unusable, dir)
		}
	}
	shared := func(dir string) bool { return slices.Contains(distinct(parents), dir) }
	return parents, errors.Join(refusals, removeCgroups(slices.DeleteFunc(unusable, shared)))
}

// probe takes the steps of a launch up to exec, which it makes fail in a way
// that no earlier step does.
func probe(version cgroupVersion, controller, parent string) error {
	g := &cgroup{
		version: version,
		dirs:    map[string]string{controller: filepath.Join(parent, "probe")},
		limits:  Limits{Memory: 1, MilliCPU: 1, Processes: 1},
	}
	err := g.create()
	if err == nil {
		attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{}}
		_, err = g.fork(attr.Sys, func() (int, error) { return syscall.ForkExec("/dev/null/probe", nil, attr) })
		err = ignore(syscall.ENOTDIR, err)
	}
	return errors.Join(err, removeCgroups(distinct(g.dirs)))
}
