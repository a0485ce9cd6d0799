package state

import (
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Config is the configuration in force, with every default filled in.
type Config struct {
	File                events.Config // as it was applied
	Catalog             resources.Catalog
	Profiles            []Profile
	Queues              []Queue // in order of path
	Preempts            bool
	Grace, ReserveAfter time.Duration
	CapOverMaximum      bool
	LocalityDelay       time.Duration
	Timeouts            events.Timeouts
}

// Profile is a named size.
type Profile struct {
	Name string
	Size resources.Partial
}

// DefaultConfig returns the configuration of a cluster that was given none.
func DefaultConfig() *Config {
	queues := []Queue{NewQueue(""), NewQueue(events.DefaultQueue)}
	queues[1].Leaf = true
	return &Config{
		Queues: queues, Preempts: true, Grace: 30 * time.Second, ReserveAfter: 10 * time.Second,
		Catalog:       resources.Builtin(),
		LocalityDelay: 3 * time.Second,
		Timeouts:      events.Timeouts{Node: time.Minute, Master: 5 * time.Minute, Grant: 10 * time.Minute},
	}
}

// Profile returns the configured profile with a name, in any letter case, or nil.
func (c *Config) Profile(name string) *Profile {
	if i := slices.IndexFunc(c.Profiles, func(p Profile) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return &c.Profiles[i]
	}
	return nil
}
