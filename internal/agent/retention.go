package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/weft/weft/internal/supervisor"
)

// startPruning deletes output once its container has been gone for keep. It
// must precede the first report: what ended while the agent was down is kept afresh.
func startPruning(ctx context.Context, dir string, keep time.Duration) {
	interval := min(keep, time.Hour)
	now := time.Now()
	err := supervisor.RenewOutput(dir, now)
	go func() {
		for {
			if err == nil { // a container may have run on for an interval since it was renewed
				err = supervisor.PruneOutput(dir, now.Add(-keep).Add(-interval))
			}
			if err != nil {
				slog.Warn("pruning old output", "error", err)
			}
			select {
			case <-ctx.Done():
				return
			case now = <-time.After(interval):
				err = supervisor.RenewOutput(dir, now)
			}
		}
	}()
}
