package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/weft/weft/events"
)

// Health says how an agent checks that its node is fit for new work.
type Health struct {
	Command           string // for the shell; optional
	Interval, Timeout time.Duration
}

// watch passes on the result of each check.
func (h Health) watch(ctx context.Context, dir string, report func(reason string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(h.Interval):
		}
		// A write to a hung disk cannot be interrupted, so the report does not wait for it.
		reported := make(chan struct{})
		overdue := time.AfterFunc(h.Timeout, func() {
			report(h.overdue())
			close(reported)
		})
		reason := h.check(ctx, dir)
		if !overdue.Stop() {
			<-reported
		} else if ctx.Err() == nil {
			report(reason)
		}
	}
}

func (h Health) overdue() string { return fmt.Sprint("the health check took over ", h.Timeout) }

// check returns why the node is unfit, or "".
func (h Health) check(ctx context.Context, dir string) string {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	reason := probeDisk(dir)
	if reason == "" && h.Command != "" {
		reason = h.runCommand(ctx)
	}
	if reason != "" {
		slog.Warn("the node is unhealthy", "reason", reason)
	}
	return events.OneLine(reason)
}

func probeDisk(dir string) string {
	// The temporary file belongs on the same disk.
	if err := renameio.WriteFile(filepath.Join(dir, "probe"), make([]byte, 4096), 0o600, renameio.WithTempDir(dir)); err != nil {
		// Without the temporary name, so that one fault gives one report.
		return fmt.Sprintf("cannot write to %s: %v", dir, cmp.Or(errors.Unwrap(err), err))
	}
	return ""
}

func (h Health) runCommand(ctx context.Context) string {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", h.Command)
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.CombinedOutput()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // it succeeded, but left a child holding its output
		return ""
	case ctx.Err() != nil:
		return h.overdue()
	}
	text := strings.TrimSpace(string(output))
	return cmp.Or(text[strings.LastIndexByte(text, '\n')+1:], "the health check failed: "+err.Error())
}
