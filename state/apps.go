package state

import (
	"cmp"
	"strings"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// App is an application.
type App struct {
	User           string
	Job            *events.Job
	State          events.AppState
	Attempt        int
	Stages         events.RequestID // the first stage's request; the others follow it
	Tasks          events.Tasks
	Asks           int                // requests of its master that are kept
	FirstContainer events.ContainerID // none of its containers comes before this id
	Queue          string
	Priority       int
	Admission      Admission
	Needs          int    // unfinished applications that it comes after
	Retired        uint64 // its place among the finished
	Used           resources.Vector
	Avoid          *Avoided
	Master         *events.Announcement // of this attempt
	ExitCode       int
	Message        string

	Submitted, Started, Finished events.WallTime
	Changed                      uint64 // the entry that last changed it

	Acked, LastNotice uint64 // its master's outbox holds the notices between these
}

// EditApp returns an application for changing, and marks it for its watchers.
func (s *State) EditApp(id events.AppID) *App {
	app := s.Apps.Edit(id)
	app.Changed = s.Index
	return app
}

// Claim sets an id aside for a user to submit under.
type Claim struct {
	User  string
	Until time.Duration
}

// AppKey finds an application by the key that its user chose.
type AppKey struct {
	User, Key string
	App       events.AppID
}

func (a AppKey) compare(b AppKey) int {
	return cmp.Or(strings.Compare(a.User, b.User), strings.Compare(a.Key, b.Key))
}

// UserApp lists a user's applications, latest first.
type UserApp struct {
	User string
	App  events.AppID
}

func (a UserApp) compare(b UserApp) int {
	return cmp.Or(strings.Compare(a.User, b.User), cmp.Compare(b.App, a.App))
}

// FindApp returns the application that a caller names. Zero stands for a
// master's own application, or for a person's latest.
func (s *State) FindApp(caller events.Identity, id events.AppID) (events.AppID, *App, error) {
	if id == 0 {
		id, _ = caller.Master()
	}
	if id == 0 {
		latest, _ := s.UserApps.First(UserApp{caller.Name, s.LastApp})
		if latest.User != caller.Name {
			return 0, nil, events.Refuse(events.NotFound, "%s has submitted no application", caller.Name)
		}
		id = latest.App
	}
	switch app := s.Apps.Get(id); {
	case app != nil:
		return id, app, nil
	case s.Claims.Get(id) != nil:
		return 0, nil, events.Refuse(events.NotFound, "application %d has not been submitted", id)
	case id <= s.LastApp && s.Patient != 0:
		return 0, nil, events.Refuse(events.NotFound, "application %d finished long ago, or was forgotten when the cluster was restored", id)
	case id <= s.LastApp:
		return 0, nil, events.Refuse(events.NotFound, "application %d finished long ago and is no longer kept", id)
	}
	return 0, nil, events.Refuse(events.NotFound, "there is no application %d", id)
}

// Forgotten reports whether an id has been given out, and can never again be an application's.
func (s *State) Forgotten(id events.AppID) bool {
	return id <= s.LastApp && s.Apps.Get(id) == nil && s.Claims.Get(id) == nil
}

// OwnApp is FindApp for acting on an application or reading its output, which
// only its user, its master and the admins of its queue may do.
func (s *State) OwnApp(caller events.Identity, id events.AppID) (events.AppID, *App, error) {
	id, app, err := s.FindApp(caller, id)
	if err != nil {
		return 0, nil, err
	}
	own, attempt := caller.Master()
	switch {
	case own == id && attempt != app.Attempt:
		return 0, nil, events.Refuse(events.Stale, "attempt %d of application %d is over", attempt, id)
	case own == id, s.Administers(caller, app.Queue), caller.Role == events.RoleUser && caller.Name == app.User:
		return id, app, nil
	}
	return 0, nil, events.Refuse(events.Forbidden, "application %d belongs to %s, not to %s", id, app.User, caller)
}

// MasterApp is OwnApp for calls that only an application's master may make.
func (s *State) MasterApp(caller events.Identity, id events.AppID) (events.AppID, *App, error) {
	id, app, err := s.OwnApp(caller, id)
	switch {
	case err != nil:
		return 0, nil, err
	case app.Job.Kind == events.PlainJob:
		return 0, nil, events.Refuse(events.Invalid, "application %d is a plain job and has no master", id)
	case app.Job.Kind == events.Managed && caller.Role != events.RoleMaster:
		return 0, nil, events.Refuse(events.Forbidden, "only the master that the cluster started may speak for application %d", id)
	}
	return id, app, nil
}

// InSession refuses a call from a session that its master has left. Zero stands for any.
func (a *App) InSession(session uint64) error {
	if session != 0 && (a.Master == nil || a.Master.Session != session) {
		return events.Refuse(events.Conflict, "the master has begun another session")
	}
	return nil
}

// Over refuses a master's call to an application that has ended, and is nil otherwise.
func (a *App) Over(id events.AppID) error {
	if !a.State.Final() {
		return nil
	}
	return events.Refuse(events.Stale, "application %d is over: %s", id, strings.TrimSuffix(string(a.State)+", "+a.Message, ", "))
}
