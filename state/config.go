package state

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Config is the configuration in force, with every default filled in.
type Config struct {
	Catalog  resources.Catalog
	Timeouts events.Timeouts
}

// DefaultConfig returns the configuration of a cluster that was given none.
func DefaultConfig() *Config {
	return &Config{
		Catalog:  resources.Builtin(),
		Timeouts: events.Timeouts{Node: time.Minute, Master: 5 * time.Minute, Grant: 10 * time.Minute},
	}
}
