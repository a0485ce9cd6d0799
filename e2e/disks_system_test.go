//go:build system

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/faultfs"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/dev"
	"github.com/weft/weft/internal/doctor"
)

// mount puts a volume at a directory, and has stop end its users before it goes.
func mount(t testing.TB, dir string, stop func() error) *faultfs.Volume {
	volume := must(faultfs.Mount(dir))
	t.Cleanup(func() {
		volume.Heal()
		check(errors.Join(stop(), volume.Unmount()))
	})
	return volume
}

// moveToVolume restarts a controller or a node with a volume at a directory of its own.
func (c *cluster) moveToVolume(name, dir string) *faultfs.Volume {
	check(errors.Join(c.Kill(name), agent.StopContainers(filepath.Join(c.Dir(name), "data"))))
	volume := mount(c.t, filepath.Join(c.Dir(name), dir), c.Down)
	check(c.Start(name, nil))
	return volume
}

func (c *cluster) controller(name string) events.ControllerInfo {
	all := must(c.Weft.Status(c.ctx)).Controllers
	return all[slices.IndexFunc(all, func(info events.ControllerInfo) bool { return info.Name == name })]
}

// awaitFault waits until "weft doctor" finds one, and returns what it says.
func (c *cluster) awaitFault(subject, check string) (detail string) {
	c.t.Helper()
	c.until("a fault in the "+check+" of "+subject, func() bool {
		return slices.ContainsFunc(doctor.Cluster(c.ctx, c.Weft), func(f doctor.Finding) bool {
			detail = f.Detail
			return f.Subject == subject && f.Check == check && f.Verdict == doctor.Fault
		})
	})
	return detail
}

func TestSystemAControllerWithAHungOrFullDiskStandsAsideUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	c := start(t, dev.Options{Controllers: 3, Nodes: new(2)})
	volumes, pids := map[string]*faultfs.Volume{}, map[string]int{}
	for _, name := range []string{"c1", "c2", "c3"} {
		volumes[name] = c.moveToVolume(name, "data")
		pids[name] = c.PID(name)
	}
	l := startLoad(c)
	for _, fault := range []struct {
		name  string
		role  string
		cause func(*faultfs.Volume)
	}{
		{"hung", "leader", (*faultfs.Volume).Hang}, {"full", "leader", (*faultfs.Volume).Fill},
		{"hung", "follower", (*faultfs.Volume).Hang}, {"full", "follower", (*faultfs.Volume).Fill},
	} {
		l.awaitProgress()
		var name string
		c.until("a "+fault.role, func() bool {
			return slices.ContainsFunc(must(c.Weft.Status(c.ctx)).Controllers, func(info events.ControllerInfo) bool {
				name = info.Name
				return info.Role == fault.role
			})
		})
		fault.cause(volumes[name])
		began := time.Now()
		must(c.Weft.Invite(c.ctx, events.Invite{Role: events.RoleNode, Expires: time.Hour, Life: time.Hour}))
		t.Logf("with a %s disk on a %s, the next write took %v", fault.name, fault.role, time.Since(began))
		l.awaitProgress()

		dir := filepath.Join(c.Dir(name), "data")
		c.until(name+" to name its disk", func() bool {
			info := c.controller(name)
			return info.Role == "stalled" && !info.Ready && strings.Contains(info.DiskFault, dir)
		})
		if detail := c.awaitFault("controller "+name, "disk"); !strings.Contains(detail, dir) {
			t.Errorf("of a %s disk, the doctor says %q", fault.name, detail)
		}

		volumes[name].Heal()
		missed := c.controller(must(c.Leader(c.ctx))).AppliedIndex
		c.until(name+" to catch up", func() bool { info := c.controller(name); return info.Ready && info.AppliedIndex >= missed })
		if c.PID(name) != pids[name] {
			t.Fatalf("%s did not outlive a %s disk", name, fault.name)
		}
	}
	l.stopAndCheck()
}

func TestSystemALoneControllerWaitsForItsDiskAndCanStillBeStopped(t *testing.T) {
	t.Parallel()
	c := start(t, dev.Options{})
	volume := c.moveToVolume("c1", "data")
	stall := func() (submitted chan client.AppID) {
		c.expectEnd(c.submit(1, ""), events.AppSucceeded)
		volume.Fill()
		submitted = make(chan client.AppID, 1)
		go func() {
			app, _ := c.Weft.Submit(c.ctx, shellJob("true")) // zero is no application
			submitted <- app
		}()
		c.until("the fault to show", func() bool { return c.controller("c1").DiskFault != "" })
		return submitted
	}
	submitted := stall()
	volume.Heal()
	c.expectEnd(<-submitted, events.AppSucceeded)

	submitted = stall()
	c.stopLeader()
	volume.Heal()
	check(c.Start("c1", nil))
	c.expectEnd(<-submitted, events.AppSucceeded)
	c.expectIdle()
}

func (c *cluster) happenings(query events.ListHistory) (all []events.Happening) {
	for happening, err := range c.Weft.History(c.ctx, query) {
		all = append(all, must(happening, err))
	}
	return all
}

func TestSystemAFullDiskLeavesAStatedGapInTheHistory(t *testing.T) {
	t.Parallel()
	c := start(t, dev.Options{})
	volume := c.moveToVolume("c1", "data/history")
	run := func() { c.expectEnd(c.submit(1, ""), events.AppSucceeded) }
	gap := func(text string) func() bool {
		return func() bool {
			return slices.ContainsFunc(c.happenings(events.ListHistory{}), func(h events.Happening) bool {
				return h.Kind == events.KindGap && strings.Contains(h.Text, text)
			})
		}
	}
	run()
	before := time.Now()
	time.Sleep(time.Millisecond) // the history tells no closer times apart
	run()
	check(must(c.Weft.Backup(c.ctx, true)).Close()) // which syncs the history

	volume.Fill()
	run()
	c.until("the gap to be stated", gap("could not be recorded"))
	during := time.Now()
	run()
	volume.Heal()
	c.until("the gap to end", gap("history is missing from"))
	run()

	if submitted := c.happenings(events.ListHistory{Kinds: []string{events.KindSubmit}}); submitted[0].App != 1 || submitted[len(submitted)-1].App != 5 {
		t.Errorf("the history has %+v", submitted)
	}
	if apps := must(c.Weft.At(before).Apps(c.ctx, true)); len(apps) != 1 {
		t.Errorf("before the gap there were %+v", apps)
	}
	if _, err := c.Weft.At(during).Apps(c.ctx, true); !errors.Is(err, events.NotFound) || !strings.Contains(err.Error(), "gap") {
		t.Errorf("a time in the gap gave %v", err)
	}
	c.expectIdle()
}

func TestSystemAnAgentStartsWhateverItsDiskHasLost(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"agent.json", "containers-*/journal"} {
		c := start(t, dev.Options{})
		c.Agent = append(slices.Clip(c.Agent), "--health-interval", "1h") // so that work is sent to the full disk
		volume := c.moveToVolume("n1", "data")
		intact := c.submit(1, "echo still here; "+rig.Gate)
		output := func() string {
			var text strings.Builder
			check(c.Weft.Output(c.ctx, must(c.Running(c.ctx, intact, 1))[0].ID, false, &text, &text))
			return text.String()
		}
		c.until("its output", func() bool { return output() != "" })

		volume.Fill()
		damaged := c.submit(1, "")
		c.until("the launch to fail", func() bool {
			all := c.containers(damaged)
			return len(all) > 0 && all[0].State == events.Ended
		})
		check(c.Kill("n1"))
		check(c.Start("n1", nil))
		c.until("the agent to start on a full disk, and say so", func() bool {
			return strings.Contains(must(c.Weft.Nodes(c.ctx))[0].Unhealthy, syscall.ENOSPC.Error())
		})
		check(c.Kill("n1"))
		check(os.Truncate(must(filepath.Glob(filepath.Join(c.Dir("n1"), "data", file)))[0], 0))
		volume.Heal()
		check(c.Start("n1", nil))

		c.expectEnd(damaged, events.AppSucceeded)
		tries := c.containers(damaged)
		if tries[0].Cause != events.CauseInterrupted || tries[0].ExitCode != nil {
			t.Errorf("the failed launch is reported as %+v", tries[0])
		}
		if got := output(); got != "still here\n" {
			t.Errorf("the intact task's output is %q", got)
		}
		check(c.markers.Open())
		c.expectEnd(intact, events.AppSucceeded)
		check(c.markers.OnceEach(append(c.containers(intact), tries[len(tries)-1])))
		for _, mark := range c.marks("start", 2) {
			if alive(mark.PID) {
				t.Errorf("container %d has left a process", mark.Container)
			}
		}
		c.expectIdle()
	}
}
