package fsm

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// The last tenth of the room for applications is kept for users who have few, so that one user cannot shut out the rest.
const (
	crowdedApps = events.MaxLiveApps / 10 * 9
	fewApps     = 100
)

func (m *Machine) checkBacklog(user string) error {
	const advice = "put many tasks in one job with --count"
	switch all := m.s.Apps.Len() - m.s.Finished.Len(); {
	case all >= events.MaxLiveApps:
		return events.Refuse(events.TooLarge, "the cluster has its limit of %d unfinished applications; %s", events.MaxLiveApps, advice)
	case all >= crowdedApps:
		if own, _ := m.countApps(user, fewApps); own == fewApps {
			return events.Refuse(events.TooLarge, "the cluster has %d unfinished applications, and takes more only from users with fewer than %d; %s", all, fewApps, advice)
		}
	}
	return nil
}

// countApps counts a user's applications from the latest, until it has found enough that are unfinished.
func (m *Machine) countApps(user string, enough int) (unfinished, finished int) {
	for own := range m.s.UserApps.From(state.UserApp{User: user, App: m.s.LastApp}) {
		switch {
		case own.User != user || unfinished == enough:
			return unfinished, finished
		case m.s.Apps.Get(own.App).State.Final():
			finished++
		default:
			unfinished++
		}
	}
	return unfinished, finished
}
