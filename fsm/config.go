package fsm

import (
	"cmp"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func (m *Machine) configure(given *events.Config) {
	config := state.DefaultConfig()
	current := m.s.Config.Timeouts
	config.Timeouts = events.Timeouts{
		Node:   cmp.Or(given.Timeouts.Node, current.Node),
		Master: cmp.Or(given.Timeouts.Master, current.Master),
		Grant:  cmp.Or(given.Timeouts.Grant, current.Grant),
	}
	m.s.Config = config
}
