//go:build linux

package supervisor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestOneSupervisorPerDirectory(t *testing.T) {
	n := prepareNode(t, t.TempDir())
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			client, _, err := Connect(n.dir, n.command)
			if err == nil {
				err = client.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	// A loser that is slow to start would otherwise take over after the test.
	eventually(t, "the losers exit", func() bool {
		children, err := childrenOf(os.Getpid())
		return err == nil && len(children) == 1
	})

	output, err := exec.Command(n.command[0], n.command[1:]...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), errLocked.Error()) {
		t.Fatalf("a second supervisor said %q, %v", output, err)
	}
}

func TestConnectReportsABrokenCommand(t *testing.T) {
	for _, command := range [][]string{nil, {"/no/such/program"}, {"false"}} {
		if _, _, err := Connect(t.TempDir(), command); err == nil {
			t.Errorf("connected through %q", command)
		}
	}
}

func TestLongDirectory(t *testing.T) {
	n := prepareNode(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50)))
	n.connect()
	n.barrier(1)
}

func TestFrozenReaderBlocksNobody(t *testing.T) {
	n := newNode(t)
	frozen, _, err := Connect(n.dir, nil)
	check(t, err)
	ids := make([]uint64, 20_000) // their statuses overflow a socket's buffer
	for i := range ids {
		ids[i] = uint64(i + 1)
	}
	check(t, frozen.Stop(ids, 0))
	check(t, frozen.Start(trueLaunches(len(ids)+1, maxBatch+1)))
	total := len(ids) + maxBatch + 1
	for id := range uint64(total) {
		n.ending(id + 1)
	}
	n.connect()
	expectEqual(t, len(n.heard), total)

	check(t, Shutdown(n.dir))
	check(t, frozen.Close())
}

func TestLargeLaunches(t *testing.T) {
	n := newNode(t)
	launches := trueLaunches(1, 3)
	for i := range launches {
		launches[i].Env = []string{strings.Repeat("x", maxLaunchBytes-100)}
	}
	check(t, n.Start(launches))
	n.expect(3, LaunchFailed, 126, "too long")

	err := n.Start([]Launch{{ID: 4, Argv: []string{strings.Repeat("x", maxLaunchBytes)}}})
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Fatalf("got %v, want an error that names the limit", err)
	}
	n.barrier(4)
}

func TestBadFramesDropOnlyTheirSender(t *testing.T) {
	n := newNode(t)
	for _, frame := range []string{
		"\x00\x01\x00\x00\x00\x00",     // another version
		"\x00\x04\xff\xff\xff\xff",     // too large
		"\x00\x04\x00\x00\x00\x04junk", // not gob
	} {
		conn, _, err := dial(n.dir)
		check(t, err)
		check(t, conn.SetDeadline(time.Now().Add(testTimeout)))
		_, err = io.WriteString(conn, frame)
		check(t, err)
		_, err = io.ReadAll(conn)
		check(t, errors.Join(err, conn.Close()))
	}
	n.barrier(1)
}

func TestOnlyTheSameUserIsTrusted(t *testing.T) {
	conn, _, err := dial(newNode(t).dir)
	check(t, err)
	if _, err := authenticate(conn, os.Geteuid()+1); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v, want a refusal", err)
	}
	check(t, conn.Close())
}
