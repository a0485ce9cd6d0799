package state

import (
	"cmp"

	"github.com/weft/weft/events"
)

// Notice is a run of grants, or one completion or warning, that a master has not yet
// acknowledged. It stands alone, because its containers may be dropped first.
type Notice struct {
	App       events.AppID
	Number    uint64
	Ask       int64
	Container events.ContainerID // the first of a run
	Grant     *Grant             // nil for the others
	Cause     events.Cause       // NoCause for a warning of preemption
	By        events.AppID
	ExitCode  int16
}

// Grant is the part of a Notice that announces containers.
type Grant struct {
	Shape   *Shape
	Nodes   []events.NodeID
	Devices []uint64
}

func (a Notice) compare(b Notice) int {
	if a.App != b.App {
		return cmp.Compare(a.App, b.App)
	}
	return cmp.Compare(a.Number, b.Number)
}

// Notify adds a notice to its application's outbox.
func (s *State) Notify(notice Notice) {
	app := s.EditApp(notice.App)
	app.LastNotice++
	notice.Number = app.LastNotice
	s.Notices.Put(notice)
}

// Acknowledge empties an application's outbox up to a notice.
func (s *State) Acknowledge(id events.AppID, last uint64) {
	for app := s.Apps.Edit(id); app.Acked < last; {
		app.Acked++
		s.Notices.Delete(Notice{App: id, Number: app.Acked})
	}
	s.Mix(uint64(id), last)
}
