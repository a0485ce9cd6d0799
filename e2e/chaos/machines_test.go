package chaos

import (
	"context"
	"errors"
	"time"

	"github.com/weft/weft/e2e/faultclock"
	"github.com/weft/weft/e2e/faultfs"
)

func slowDisk(c *campaign) func() {
	h := c.strike(theLeader, aFollower, anAgent)[0]
	h.volume.Slow(pick[time.Duration](c.dice, 20, 100, 400) * time.Millisecond)
	return h.volume.Heal
}

func hangDisk(c *campaign) func() { return c.breakDisk((*faultfs.Volume).Hang) }
func fillDisk(c *campaign) func() { return c.breakDisk((*faultfs.Volume).Fill) }

// breakDisk expects the rest of the cluster to go on granting.
func (c *campaign) breakDisk(how func(*faultfs.Volume)) func() {
	h := c.strike(theLeader, aFollower, anAgent)[0]
	how(h.volume)
	c.probe.cycle(1, 0)
	c.sleep(c.longestHold)
	return h.volume.Heal
}

func cuttingPower(whom victims) func(*campaign) func() {
	return func(c *campaign) func() {
		hosts := c.strike(whom)
		kill(hosts...)
		for _, h := range hosts {
			check(h.machine.PowerOff())
			// The last threads of a process may outlive its place in /proc.
			c.eventually(h.name+" to let go of its disk", func(context.Context) error { return h.volume.PowerCut() })
		}
		return nil
	}
}

// damageLog expects the controller to catch up, or else to stop and be replaced.
func damageLog(c *campaign) func() {
	h := c.strike(theLeader, aFollower)[0]
	kill(h)
	check(pick(c.dice, faultfs.CutLogTail, faultfs.ZeroLogMiddle)(h.data()))
	toldRemedy := h.awaitLog("join again")
	h.run(true)
	c.eventually(h.name+" to recover or stop", func(ctx context.Context) error {
		if _, err := c.admin.CheckWhole(ctx); h.runs() {
			return err
		}
		toldRemedy()
		c.remove(h)
		c.join(h)
		return errors.New("it has been replaced")
	})
	h.exitExpected.Store(false)
	return nil
}

func jumpClock(c *campaign) func() {
	h, by := c.strike(theLeader, aFollower, anAgent)[0], pick(c.dice, time.Hour, -time.Hour, 2*365*24*time.Hour)
	c.note("by %v", by)
	check(faultclock.Shift(h.dir(), by))
	return func() { check(faultclock.Shift(h.dir(), 0)) }
}
