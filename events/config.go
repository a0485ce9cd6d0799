package events

import "time"

// Configure replaces the cluster's configuration.
type Configure struct{ Config Config }

// Config is the cluster's configuration.
type Config struct {
	Timeouts Timeouts
}

// Timeouts say how long the cluster waits before it gives up on something.
// One that is left at zero stays as it is.
type Timeouts struct {
	Node   time.Duration // for a heartbeat
	Master time.Duration // for a poll of an unmanaged master
	Grant  time.Duration // for a master to start a container
}

// Check implements Body.
func (c *Configure) Check() error {
	const shortest, longest = 200 * time.Millisecond, 365 * 24 * time.Hour
	t := c.Config.Timeouts
	for i, timeout := range []time.Duration{t.Node, t.Master, t.Grant} {
		if timeout != 0 && (timeout < shortest || timeout > longest) {
			return Refuse(Invalid, "the %s timeout is %v; it must be from %v to a year",
				enumName(i, "node", "master", "grant"), timeout, shortest)
		}
	}
	return nil
}
