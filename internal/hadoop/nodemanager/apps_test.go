//go:build linux

package nodemanager

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/pb"
)

func TestAnApplicationsFilesLastUntilItEnds(t *testing.T) {
	n := newNode(t)
	token := credentials.EncodeToken(&pb.Token{Password: []byte("key")})
	n.startOurs(1, &pb.LaunchContext{ServiceData: []*pb.NamedBytes{{Key: new(shuffleService), Value: token}}})
	n.startOurs(2, command("has no key"))
	n.startOurs(3, command("is lost"))
	spec, _ := specOf(n.prepare(1, assigned()))
	n.prepare(2, assigned())
	check(os.Mkdir(filepath.Join(spec.AppDir, "output"), 0o700))

	n.restart()
	check(n.sweep(t.Context(), time.Now()))
	if job, found := n.apps.job(ours.JobName()); !found || string(job.Key) != "key" || filepath.Join(job.Root, job.Dir) != spec.AppDir || job.UID != os.Geteuid() {
		t.Errorf("after a restart, found %+v", job)
	}
	for _, name := range []string{theirs.JobName(), ours.AppName(), "job_1_0007", ""} {
		if job, found := n.apps.job(name); found {
			t.Errorf("%q found %+v", name, job)
		}
	}
	if process := n.prepare(3, assigned()); process.Fault == "" {
		t.Errorf("after a restart, prepared %+v", process)
	}

	n.stop()
	n.answer(events.Hosted{Ended: []events.AppID{ours.App}}, nil)
	check(n.sweep(t.Context(), time.Now()))
	if _, found := n.apps.job(ours.JobName()); found || len(must(os.ReadDir(filepath.Dir(spec.AppDir)))) > 0 {
		t.Error("the application's key or directory is still there")
	}
}
