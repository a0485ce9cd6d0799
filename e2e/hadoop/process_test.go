//go:build hadoop

package hadoop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// process is a program that a test has started. It ends with the test.
type process struct {
	t       *testing.T
	command *exec.Cmd
	dir     string
	ended   chan struct{}
}

func spawn(t *testing.T, env []string, argv ...string) *process {
	// It outlasts t.Context, so that a failed test can still ask agents for output.
	ctx, kill := context.WithTimeout(context.WithoutCancel(t.Context()), stuck)
	p := &process{t, exec.CommandContext(ctx, argv[0], argv[1:]...), t.TempDir(), make(chan struct{})}
	stdout, stderr := must(os.Create(p.dir+"/stdout")), must(os.Create(p.dir+"/stderr"))
	p.command.Dir, p.command.Env = p.dir, append(os.Environ(), env...)
	p.command.Stdout, p.command.Stderr = stdout, stderr
	check(p.command.Start())
	check(stdout.Close())
	check(stderr.Close())
	go func() {
		_ = p.command.Wait() // exitCode tells
		close(p.ended)
	}()
	t.Cleanup(func() {
		kill()
		<-p.ended
	})
	return p
}

func (p *process) stdout() string { return read(p.dir + "/stdout") }
func (p *process) output() string { return read(p.dir+"/stderr") + p.stdout() }

func (p *process) exitCode() int {
	<-p.ended
	return p.command.ProcessState.ExitCode()
}

func (p *process) fatal(complaint string) {
	p.t.Helper()
	p.t.Fatalf("%s %s:\n%s", filepath.Base(p.command.Path), complaint, tail(p.output()))
}

// succeeds waits for a clean exit, and returns the standard output.
func (p *process) succeeds() string {
	p.t.Helper()
	if p.exitCode() != 0 {
		p.fatal("ended with " + p.command.ProcessState.String())
	}
	return p.stdout()
}

// fails waits for the program to give up by itself, and to say something that matches.
func (p *process) fails(pattern string) {
	p.t.Helper()
	if p.exitCode() <= 0 || !regexp.MustCompile(pattern).MatchString(p.output()) {
		p.fatal("should fail with `" + pattern + "`, and ended with " + p.command.ProcessState.String())
	}
}

// await waits for something that the program must bring about before it ends.
func (p *process) await(what string, holds func() bool) {
	p.t.Helper()
	until(p.t, what, func() bool {
		select {
		case <-p.ended:
			p.fatal("ended before " + what)
		default:
		}
		return holds()
	})
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	p.await("it printed "+text, func() bool { return strings.Contains(p.output(), text) })
}

func expect(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("nothing matches `%s` in:\n%s", pattern, tail(text))
		}
	}
}
