package fsm

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// choresPerEntry bounds the work that an entry does unasked. The rest stays due.
const choresPerEntry = 20_000

func (m *Machine) after(delay time.Duration, deadline state.Deadline) {
	deadline.At = m.s.Stamp.Now + delay
	m.s.Deadlines.Put(deadline)
}

func (m *Machine) passDeadlines() {
	for done := 0; done < choresPerEntry; {
		deadline, due := m.s.Due(m.s.Stamp.Now)
		if !due {
			return
		}
		m.s.Deadlines.Delete(deadline)
		done += 1 + deadline.Count
		switch deadline.Kind {
		case state.GrantsExpire:
			m.expireGrants(events.ContainerID(deadline.ID), deadline.Count)
		case state.MasterMustEnd:
			m.stop(events.ContainerID(deadline.ID), events.CauseAppEnded)
		case state.NodeHasRested:
			m.s.SetHold(events.NodeID(deadline.ID), state.HoldResting, false)
		case state.SessionIdles:
			m.forgetIfIdle(deadline.Caller, deadline.ID)
		}
	}
}
