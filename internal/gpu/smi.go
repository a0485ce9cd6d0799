package gpu

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// timeout is long because without persistence mode every run starts every card.
const timeout = 30 * time.Second

// running admits one nvidia-smi at a time. One that is stuck in the driver
// outlives SIGKILL, and more would only pile up behind it.
var running = make(chan struct{}, 1)

// query trusts the rows over the exit code, which can be zero with a card lost,
// and not zero with the others listed.
func query(ctx context.Context) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for fields := slices.Clone(allFields); ; {
		output, err := run(ctx, "--query-gpu="+strings.Join(fields, ","), "--format=csv,noheader,nounits")
		if rows := parseRows(output, fields); len(rows) > 0 {
			return rows, nil
		}
		// A driver refuses the whole query for one field that it does not know.
		unknown := slices.IndexFunc(fields, func(field string) bool {
			return slices.Contains(optionalFields, field) && strings.Contains(output, `"`+field+`" is not a valid field`)
		})
		if unknown < 0 {
			return nil, explain(output, err)
		}
		fields = slices.Delete(fields, unknown, unknown+1)
	}
}

// explain returns nil if there are no rows because there are no cards.
func explain(output string, err error) error {
	said := strings.Join(strings.Fields(output), " ")
	switch {
	case errors.Is(err, exec.ErrNotFound), said == "No devices were found", said == "" && err == nil:
		return nil
	case err == nil:
		return fmt.Errorf("nvidia-smi listed no card: %.200s", said)
	case said == "":
		return fmt.Errorf("nvidia-smi: %w", err)
	}
	return fmt.Errorf("nvidia-smi: %w: %.200s", err, said)
}

// run returns when ctx ends, whether or not the process does.
func run(ctx context.Context, args ...string) (output string, err error) {
	select {
	case running <- struct{}{}:
	case <-ctx.Done():
		return "", fmt.Errorf("an earlier run has not ended: %w", ctx.Err())
	}
	var stdout, stderr strings.Builder // apart, so a warning cannot split a row
	cmd := exec.CommandContext(ctx, "nvidia-smi", args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	done := make(chan error, 1)
	go func() {
		done <- cmd.Run()
		<-running
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("gave up waiting: %w", ctx.Err())
	}
	return stdout.String() + "\n" + stderr.String(), err
}
