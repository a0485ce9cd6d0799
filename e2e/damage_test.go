package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/faultfs"
)

func TestADamagedControllerStopsWithARemedyThatWorks(t *testing.T) {
	s := foundSite(t, "c2", "c3", "n1")
	apps := []client.AppID{s.submitWithCargo()}
	for range 10 {
		apps = append(apps, s.submit(1, "# "+strings.Repeat("ballast ", 3000)))
	}
	s.whole()
	s.stop("c3")
	dir, whole := s.data("c3"), t.TempDir()
	check(os.CopyFS(whole, os.DirFS(dir)))
	log, snapshot := faultfs.LogPath(dir), must(filepath.Glob(dir + "/snapshots/*"))[0]
	inLog, inSnapshot := regexp.QuoteMeta(log)+` is damaged at offset \d+`, regexp.QuoteMeta(snapshot)+" is damaged"
	zero := func(path string, offset int) func() error {
		return func() error { return faultfs.Zero(path, int64(offset), 64) }
	}
	for _, damage := range []struct {
		name, report string
		do           func() error
	}{
		{"the tail is cut", inLog, func() error { return faultfs.CutLogTail(dir) }},
		{"8 KiB in the middle are zeroed", inLog, func() error { return faultfs.ZeroLogMiddle(dir) }},
		{"the log is emptied", inLog, func() error { return os.Truncate(log, 0) }},
		{"the first header is zeroed", inLog, zero(log, 0)},
		{"the second header is zeroed", inLog, zero(log, os.Getpagesize())},
		{"a word changes", inLog, func() error {
			return os.WriteFile(log, bytes.ReplaceAll(must(os.ReadFile(log)), []byte("# ballast"), []byte("# bullast")), 0o600)
		}},
		{"the snapshot is zeroed", inSnapshot, zero(snapshot+"/state.bin", 0)},
		{"its description is zeroed", inSnapshot, zero(snapshot+"/meta.json", 0)},
		{"the snapshot is gone", inLog, func() error { return os.RemoveAll(snapshot) }},
	} {
		check(damage.do())
		check(os.Remove(s.Dir("c3") + "/log"))
		s.start("c3")
		select {
		case <-s.running["c3"].ended:
		case <-s.ctx.Done():
			t.Fatalf("the controller runs on although %s", damage.name)
		}
		if said := s.log("c3"); !regexp.MustCompile(damage.report + ".*revoke this one, empty " + regexp.QuoteMeta(dir)).MatchString(said) {
			t.Errorf("when %s, it said %.500q", damage.name, said)
		}
		check(os.RemoveAll(dir))
		check(os.CopyFS(dir, os.DirFS(whole)))
	}

	must(s.weft("revoke", "controller", "c3"))
	check(os.RemoveAll(dir))
	s.add("c3")
	s.finishOnce(apps...)
	s.expectSettled(len(apps))
}

// expectSettled is expectIdle for a site, none of whose controllers may be down.
func (s *site) expectSettled(apps int) {
	s.t.Helper()
	s.expectIdle()
	if listed := must(s.Weft.Apps(s.ctx, true)); len(listed) != apps {
		s.t.Errorf("%d applications were acknowledged, and the cluster has %d", apps, len(listed))
	}
	s.until("the controllers to agree", func() bool {
		hashes := map[string]bool{}
		for _, info := range s.whole().Controllers {
			hashes[info.StateHash] = true
		}
		return len(hashes) == 1 && !hashes[""]
	})
}
