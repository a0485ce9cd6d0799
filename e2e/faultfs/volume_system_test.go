//go:build system && linux

package faultfs

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func mount(t *testing.T) *Volume {
	v, err := Mount(filepath.Join(t.TempDir(), "data"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := v.Unmount(); err != nil {
			t.Error(err)
		}
	})
	return v
}

func shell(v *Volume, script string) *exec.Cmd {
	return exec.Command("sh", "-ec", "cd \"$0\"\n"+script, v.dir)
}

func run(t *testing.T, v *Volume, script string) string {
	t.Helper()
	output, err := shell(v, script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestSystemAPowerCutKeepsExactlyWhatWasSynced(t *testing.T) {
	v := mount(t)
	run(t, v, `
		for name in appended overwritten removed replaced updated; do echo old > $name; sync $name; done
		echo lost > never-synced
		mkdir unlisted; echo lost > unlisted/file; sync unlisted/file
		sync .
		echo lost >> appended
		echo lost > overwritten
		rm removed
		echo lost > draft; sync draft; mv draft replaced
		echo n > updated; sync updated
		echo lost > unnamed; sync unnamed`)
	if err := v.PowerCut(); err != nil {
		t.Fatal(err)
	}
	const want = "appended=old\nnever-synced=\noverwritten=old\nremoved=old\nreplaced=old\nupdated=n\n"
	if got := run(t, v, `for name in $(find * -type f | sort); do echo $name=$(cat $name); done`); got != want {
		t.Errorf("the volume holds\n%s", got)
	}
}

func TestSystemAVolumeGoesEvenIfAnotherNamespaceHasCopiedItsMount(t *testing.T) {
	v := mount(t)
	other := exec.Command("sleep", "20")
	other.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if err := errors.Join(other.Start(), v.PowerCut()); err != nil {
		t.Fatal(err)
	}
	if other.Process.Kill() != nil || other.Wait() == nil {
		t.Error("the power cut waited for the namespace to end")
	}
}

func TestSystemAFullVolumeRefusesWritesUntilItIsHealed(t *testing.T) {
	v := mount(t)
	run(t, v, "echo old > file")
	v.Fill()
	if output, err := shell(v, "LC_ALL=C tee -a file < file").CombinedOutput(); err == nil || !strings.Contains(string(output), "No space left") {
		t.Errorf("writing gave %v: %s", err, output)
	}
	v.Heal()
	run(t, v, "echo new >> file")
}

func TestSystemAHungVolumeHoldsWritersButLetsThemBeKilled(t *testing.T) {
	v := mount(t)
	v.Hang()
	killed, patient := shell(v, "echo > killed"), shell(v, "echo > patient")
	for _, writer := range []*exec.Cmd{killed, patient} {
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	if entries, err := os.ReadDir(v.backing); len(entries) > 0 || err != nil {
		t.Errorf("a hung volume has %v, %v", entries, err)
	}
	if killed.Process.Kill() != nil || killed.Wait() == nil {
		t.Error("a writer ended by itself")
	}
	v.Heal()
	if err := patient.Wait(); err != nil {
		t.Error(err)
	}
}
