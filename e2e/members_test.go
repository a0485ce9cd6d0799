package e2e

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

func TestEveryControllerCanBeReplacedUnderWork(t *testing.T) {
	s := foundSite(t)
	s.expectRefusal("no other controller votes", "revoke", "controller", "c1")
	first := s.submitWithCargo() // only c1 is given the file
	s.add("c2", "c3")

	s.stop("c3")
	s.expectRefusal("without c2 the cluster would have no quorum: c3 is down", "revoke", "controller", "c2")
	check(os.Remove(s.data("c3") + "/raft.db"))
	s.expectRefusal("log is gone", "controller", "--dir", s.data("c3"))
	s.expectRefusal("controller c3 has already joined", "invite", "controller", "c3")
	must(s.weft("revoke", "controller", "c3"))
	check(os.RemoveAll(s.data("c3")))
	s.add("c3")

	// One that has joined and never runs has no vote, and so costs no quorum.
	s.setUp("c9", "join", must(s.weft("invite", "controller")))
	s.stop("c2")
	second := s.submitWithCargo(first)
	must(s.weft("revoke", "controller", "c9"))
	s.start("c2")
	s.whole()

	for _, newcomer := range []string{"c4", "c5", "c6"} {
		status := s.whole()
		leader := status.Leader
		if leader > "c3" { // the old ones go, leader first
			leader = status.Controllers[0].Name
		}
		must(s.weft("revoke", "controller", leader))
		s.until(leader+" to leave", func() bool { return strings.Contains(s.log(leader), "no longer part of its cluster") })
		s.add(newcomer)
	}
	s.add("n1")
	s.finishOnce(first, second)
}

func TestASurvivorRecoversAndTheOthersAreShutOut(t *testing.T) {
	s := foundSite(t, "c2", "c3", "n1")
	running := s.submitWithCargo()
	queued := s.submitWithCargo(running)
	must(s.Running(s.ctx, running, 1))
	s.whole()
	s.stop("c1", "c2")
	s.expectRefusal("--others-are-gone", "controller", "recover", "--dir", s.data("c3"))
	s.expectRefusal("another controller is using", "controller", "recover", "--dir", s.data("c3"), "--others-are-gone")
	s.stop("c3")
	must(s.weft("controller", "recover", "--dir", s.data("c3"), "--others-are-gone"))
	s.start("c3")
	s.add("c4", "c5")

	s.start("c1")
	s.until("c1 to be turned away", func() bool { return strings.Contains(s.log("c1"), "no application protocol") })
	s.finishOnce(running, queued)
	if status := s.whole(); len(status.Controllers) != 3 || status.Controllers[0].Name != "c3" {
		t.Errorf("the controllers are %+v", status.Controllers)
	}
}

func TestARestoreForgetsWhatCameAfterTheBackupAndReusesNoID(t *testing.T) {
	s := foundSite(t, "n1")
	kept := s.submitWithCargo()
	must(s.Running(s.ctx, kept, 1))
	file := filepath.Join(t.TempDir(), "backup")
	must(s.weft("backup", "save", file))
	if mode := must(os.Stat(file)).Mode(); mode != 0o600 {
		t.Errorf("the backup has mode %v", mode)
	}
	forgotten := must(s.Weft.Submit(s.ctx, shellJob("echo $$; exec sleep 1000")))
	stale := must(s.Running(s.ctx, forgotten, 1))[0]
	var pid strings.Builder
	s.until("its output", func() bool { return s.Weft.Output(s.ctx, stale.ID, false, &pid, io.Discard) == nil && pid.Len() > 0 })
	late := s.login("late", "1h")
	s.stop("c1")

	whole := must(os.ReadFile(file))
	damaged := append([]byte(nil), whole...)
	damaged[100] ^= 1
	for _, bad := range [][]byte{whole[:len(whole)-30], damaged, nil} {
		check(os.WriteFile(file+".bad", bad, 0o600))
		s.expectRefusal("not a whole backup", "backup", "verify", file+".bad")
		s.expectRefusal("not a whole backup", "controller", "restore", file+".bad", "--dir", s.data("c2"), "--address", rig.NewAddress())
	}
	// At the old address, so that everyone finds it unaided.
	must(s.weft("controller", "restore", file, "--dir", s.data("c2"), "--name", "c2", "--address", must(transport.LoadCredential(late)).Controllers[0]))
	s.start("c2")

	s.until("the forgotten task to be stopped", func() bool {
		_, err := os.Stat("/proc/" + strings.TrimSpace(pid.String()))
		return err != nil
	})
	next := s.submitWithCargo()
	s.finishOnce(kept, next)
	if next <= forgotten || s.containers(next)[0].ID <= stale.ID {
		t.Errorf("application %d follows %d", next, forgotten)
	}
	if _, err := s.connect(must(transport.LoadCredential(late))).Nodes(s.ctx); !errors.Is(err, events.Unauthenticated) {
		t.Errorf("one who joined after the backup got %v", err)
	}
}

// login returns the path of a new user's credential.
func (s *site) login(name, validFor string) string {
	home := s.t.TempDir()
	command := s.command("login", must(s.weft("invite", "user", name, "--valid-for", validFor)))
	command.Env = append(command.Env, "WEFT_HOME="+home)
	check(command.Run())
	return client.CredentialPath(home)
}

func TestCertificatesRenewThemselves(t *testing.T) {
	const life = "5s"
	s := foundSite(t)
	s.setUp("c2", "join", must(s.weft("invite", "controller", "--valid-for", life)))
	s.start("c2")
	must(s.weft("nodeagent", "join", must(s.weft("invite", "node", "n1", "--valid-for", life)), "--dir", s.data("n1")))
	s.start("n1")
	path := s.login("ann", life)
	user := must(client.ConnectFile(path))
	defer user.Close()
	app := s.submitWithCargo()

	validity := func(path string) events.Validity { return must(transport.Open(path)).Validity() }
	expiry := validity(path).Expires
	for _, path := range []string{path, s.data("n1") + "/credential.json", s.data("c2") + "/credential.json"} {
		s.until(path+" to outlast the first certificates", func() bool { return validity(path).Issued > expiry })
	}
	must(user.Nodes(s.ctx))
	s.finishOnce(app)

	// A controller comes back even if its certificate has run out.
	s.whole()
	s.stop("c2")
	time.Sleep(time.Until(validity(s.data("c2")+"/credential.json").Expires.Time()) + time.Second)
	s.start("c2")
	s.whole()
}

func TestRemovalsAtOnceFinishAndOneThatWasDownLeavesWhenItWakes(t *testing.T) {
	s := foundSite(t, "c2", "c3", "c4")
	s.stop("c4")
	must(s.weft("revoke", "controller", "c4"))
	var removals sync.WaitGroup
	var removed atomic.Int32
	for _, name := range []string{"c1", "c2"} {
		removals.Go(func() {
			if err := s.Weft.Revoke(s.ctx, events.RoleController, name); err == nil {
				removed.Add(1)
			} else if !errors.Is(err, events.Conflict) {
				t.Error(err)
			}
		})
	}
	removals.Wait()
	if left := s.whole().Controllers; removed.Load() == 0 || len(left) != 3-int(removed.Load()) {
		t.Errorf("after %d removals, the controllers are %+v", removed.Load(), left)
	}
	s.start("c4")
	s.until("c4 to leave", func() bool { return strings.Contains(s.log("c4"), "no longer part of its cluster") })
}
