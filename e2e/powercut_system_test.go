//go:build system

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/faultfs"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/dev"
)

func (s *site) mount(name string) *faultfs.Volume {
	return mount(s.t, s.data(name), func() error {
		if s.running[name] != nil {
			s.stop(name)
		}
		return agent.StopContainers(s.data(name))
	})
}

func TestSystemWhatWasAcknowledgedSurvivesAPowerCutOnEveryController(t *testing.T) {
	t.Parallel()
	s, names := newSite(t), []string{"c1", "c2", "c3"}
	var volumes []*faultfs.Volume
	for _, name := range names { // each loses power the moment that it is made
		volume := s.mount(name)
		if volumes = append(volumes, volume); name == "c1" {
			s.setUp(name, "init")
			s.connectAdmin()
		} else {
			s.setUp(name, "join", must(s.weft("invite", "controller")))
		}
		check(volume.PowerCut())
		s.start(name)
		s.whole()
	}
	outage := func(meanwhile func(i int)) {
		for _, name := range names {
			check(s.running[name].Kill())
		}
		s.stop(names...)
		for i, name := range names {
			meanwhile(i)
			s.start(name)
		}
	}
	powerCut := func(i int) { check(volumes[i].PowerCut()) }

	var apps []client.AppID
	for range 3 { // with no node, so that the jobs' file must survive too
		apps = append(apps, s.submitWithCargo())
		outage(powerCut)
	}
	// The bus has no storage. Whatever is not the log, a snapshot, a shipped file or an identity can go.
	outage(func(i int) {
		for _, entry := range must(os.ReadDir(s.data(names[i]))) {
			if !slices.Contains([]string{"raft.db", "snapshots", "files", "controller.json", "credential.json"}, entry.Name()) {
				check(os.RemoveAll(filepath.Join(s.data(names[i]), entry.Name())))
			}
		}
	})
	s.add("n1")
	s.finishOnce(apps...)
	s.expectSettled(len(apps))
}

func TestSystemNothingIsLostOrRepeatedWhenPowerIsCutUnderLoad(t *testing.T) {
	t.Parallel()
	c, names := start(t, dev.Options{Controllers: 3, Nodes: new(2)}), []string{"c1", "c2", "c3"}
	var volumes []*faultfs.Volume
	for _, name := range names {
		volumes = append(volumes, c.moveToVolume(name, "data"))
	}
	l := startLoad(c)
	for range 3 {
		for _, volume := range volumes {
			volume.Slow(10 * time.Millisecond) // so that the cut finds writes that are not yet synced
		}
		l.awaitProgress()
		check(c.Kill(names...))
		for i, name := range names {
			check(volumes[i].PowerCut())
			check(c.Start(name, nil))
		}
	}
	l.awaitProgress()
	l.stopAndCheck()
}

func TestSystemNoContainerStartsTwiceAfterItsNodeLosesPower(t *testing.T) {
	t.Parallel()
	s := foundSite(t)
	volume := s.mount("n1")
	s.add("n1")
	apps := []client.AppID{s.submitWithCargo()}
	s.marks("start", 1)

	// The second kills the agent as it starts, so that as a rule only the node's disk knows that it has.
	apps = append(apps, s.submit(1, fmt.Sprintf(`mkdir "$MARKERS/once" && kill -KILL %d; %s`, s.running["n1"].Pid, rig.Gate)))
	started := s.marks("start", 2)
	s.stop("n1")
	supervisor := must(must(procfs.NewProc(started[0].PID)).Stat()).PPID
	for _, group := range []int{supervisor, started[0].PID, started[1].PID} {
		check(syscall.Kill(-group, syscall.SIGKILL))
	}
	check(rig.Until(s.ctx, volume.PowerCut)) // once they have let go of it
	s.start("n1")

	s.marks("start", 4)
	check(s.markers.Open())
	for _, app := range apps {
		s.expectEnd(app, events.AppSucceeded)
		if all := s.containers(app); len(all) != 2 || all[0].Cause != events.CauseInterrupted || all[0].ExitCode != nil {
			t.Errorf("the containers are %+v", all)
		}
	}
	seen := map[client.ContainerID]bool{}
	for _, mark := range s.marks("start", 4) {
		if seen[mark.Container] {
			t.Errorf("container %d started twice", mark.Container)
		}
		seen[mark.Container] = true
	}
	s.expectSettled(len(apps))
}
