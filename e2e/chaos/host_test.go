package chaos

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/weft/weft/e2e/faultfs"
	"github.com/weft/weft/e2e/faultnet"
	"github.com/weft/weft/transport"
)

// host is a machine with one controller or one agent.
type host struct {
	cluster      *cluster
	name, ip     string
	program      string
	flags        []string
	machine      *faultnet.Machine // only for root, as is the volume
	volume       *faultfs.Volume
	process      *os.Process
	exited       chan struct{}
	exitExpected atomic.Bool
}

func (h *host) String() string { return h.name }

func (h *host) dir() string { return filepath.Join(h.cluster.dir, h.name) }

func (h *host) disk() string { return filepath.Join(h.dir(), "disk") }

func (h *host) data() string { return filepath.Join(h.disk(), "data") }

func (h *host) address() string { return must(transport.ParseAddress(h.ip)) }

func (h *host) log() string { return string(must(os.ReadFile(filepath.Join(h.dir(), "log")))) }

func (h *host) command(args ...string) *exec.Cmd {
	argv := slices.Concat([]string{filepath.Join(h.cluster.bin, h.program), "--dir", h.data()}, args)
	if h.machine != nil {
		argv = slices.Concat(h.machine.Enter, argv)
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env = h.dir(), append(os.Environ(), "WEFT_HOME="+h.cluster.dir)
	return command
}

// setUp runs "init" or "join".
func (h *host) setUp(args ...string) {
	if output, err := h.command(append(args, "--name", h.name, "--address", h.ip)...).CombinedOutput(); err != nil {
		panic(fmt.Errorf("%s on %s: %w: %s", args[0], h, err, output))
	}
}

func (h *host) start() { h.run(false) }

// run starts the program. Unless it may exit, doing so fails the test.
func (h *host) run(mayExit bool) {
	log := must(os.OpenFile(filepath.Join(h.dir(), "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	command, exited := h.command(h.flags...), make(chan struct{})
	command.Stderr = log
	check(errors.Join(command.Start(), log.Close()))
	h.process, h.exited = command.Process, exited
	h.exitExpected.Store(mayExit)
	h.cluster.note("%s starts", h)
	go func() {
		defer close(exited)
		err := command.Wait()
		if h.cluster.note("%s exits: %v", h, err); !h.exitExpected.Load() {
			h.cluster.fail(fmt.Errorf("%s exited for no reason: %w", h, err))
		}
	}()
}

func (h *host) runs() bool {
	select {
	case <-h.exited:
		return false
	default:
		return h.process != nil
	}
}

// kill sends SIGKILL to all at once, and waits until they are gone.
func kill(hosts ...*host) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !h.runs() })
	for _, h := range hosts {
		h.exitExpected.Store(true)
		h.signal(syscall.SIGKILL)
	}
	for _, h := range hosts {
		<-h.exited
	}
}

func (h *host) signal(signal syscall.Signal) {
	if err := h.process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		check(err)
	}
}

// freeze sends SIGSTOP, and waits until it has taken effect.
func freeze(hosts ...*host) (thaw func()) {
	for _, h := range hosts {
		h.signal(syscall.SIGSTOP)
	}
	for _, h := range hosts {
		h.cluster.until(h.name+" to stop", func() bool { return must(must(procfs.NewProc(h.process.Pid)).Stat()).State == "T" })
	}
	return func() {
		for _, h := range hosts {
			h.signal(syscall.SIGCONT)
		}
	}
}

// awaitLog returns a function that waits until the host logs some words once more.
func (h *host) awaitLog(words string) func() {
	before := len(h.log())
	return func() {
		h.cluster.until(fmt.Sprintf("%s to log %q", h, words), func() bool { return strings.Contains(h.log()[before:], words) })
	}
}
