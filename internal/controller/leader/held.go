package leader

import (
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fair"
	"github.com/weft/weft/internal/report"
)

const (
	maxHeld      = 250_000
	maxHeldByOne = 20_000
)

// held is the polls and watches that wait for news of an application.
type held struct {
	byApp  map[events.AppID][]heldCall
	shares fair.Shares
	next   time.Duration // no hold runs out before this
}

func newHeld() held {
	return held{byApp: map[events.AppID][]heldCall{}, shares: fair.NewShares(maxHeld, maxHeldByOne)}
}

type heldCall struct {
	events.Incoming
	until time.Duration
}

func (l *Leader) hold(call events.Incoming, now, hold time.Duration) {
	app, answered := l.answerIfNews(call, hold <= 0)
	switch {
	case answered:
	case !l.held.shares.Take(call.From, 1):
		l.reply(call, nil, events.Refuse(events.Busy, "%s has %d watches open", call.From, l.held.shares.Held(call.From)))
	default:
		until := now + min(hold, events.MaxHold)
		l.held.byApp[app] = append(l.held.byApp[app], heldCall{call, until})
		l.held.next = min(l.held.next, until)
	}
}

// answerIfNews answers a poll or a watch if it has something to say, or if its time is up.
func (l *Leader) answerIfNews(call events.Incoming, timeUp bool) (id events.AppID, answered bool) {
	var result any
	var err error
	switch body := call.What.Body.(type) {
	case *events.Poll:
		id, result, err = l.poll(call.From, body, timeUp)
	case *events.Watch:
		id, result, err = l.watch(call.From, body, timeUp)
	}
	if answered = result != nil || err != nil; answered {
		l.reply(call, result, err)
	}
	return id, answered
}

func (l *Leader) poll(caller events.Identity, poll *events.Poll, timeUp bool) (events.AppID, any, error) {
	id, app, err := l.view.MasterApp(caller, poll.App)
	if err != nil {
		return 0, nil, err
	}
	l.liveness.heardMaster(id)
	switch {
	case app.State.Final():
		return id, nil, app.Over(id)
	case app.InSession(poll.Session) != nil:
		return id, nil, app.InSession(poll.Session)
	case poll.Ping:
		return id, events.Notices{Timeout: l.view.Config.Timeouts.Master}, nil
	case timeUp || app.LastNotice > poll.After:
		return id, report.Notices(l.view, id, poll.After), nil
	}
	return id, nil, nil
}

func (l *Leader) watch(caller events.Identity, watch *events.Watch, timeUp bool) (events.AppID, any, error) {
	id, app, err := l.view.FindApp(caller, watch.App)
	if err != nil {
		return 0, nil, err
	}
	if info := report.App(id, app); timeUp || info.Done() || watch.Since != 0 && info.Changed > watch.Since {
		return id, info, nil
	}
	return id, nil, nil
}

func (l *Leader) releaseApp(app events.AppID) {
	l.release(app, func(call heldCall) bool {
		_, answered := l.answerIfNews(call.Incoming, false)
		return answered
	})
}

func (l *Leader) releaseExpired(now time.Duration) {
	if now < l.held.next {
		return
	}
	l.held.next = now + events.MaxHold
	for _, app := range slices.Sorted(maps.Keys(l.held.byApp)) {
		l.release(app, func(call heldCall) bool {
			if call.until > now {
				l.held.next = min(l.held.next, call.until)
				return false
			}
			l.answerIfNews(call.Incoming, true)
			return true
		})
	}
}

func (l *Leader) release(app events.AppID, answer func(heldCall) bool) {
	kept := slices.DeleteFunc(l.held.byApp[app], func(call heldCall) bool {
		answered := answer(call)
		if answered {
			l.held.shares.Return(call.From, 1)
		}
		return answered
	})
	if len(kept) == 0 {
		delete(l.held.byApp, app)
	} else {
		l.held.byApp[app] = kept
	}
}
