package events

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weft/weft/resources"
)

// Update is a master's call to the cluster. It applies whole or not at all.
type Update struct {
	App          AppID
	Ack          uint64 // notices up to this one have been received
	Asks         []Ask
	Start        []Start
	Avoid, Allow []string      // places added to the application's list of those to avoid, then taken off it
	Release      []ContainerID // ends grants, and stops what runs in them

	Announce *Announcement
	// Session, if not zero, must be that of the latest announcement. The asks are
	// then taken to be restated whole, by one who knows only the notices up to Ack.
	Session uint64
}

// Ask sets how many more containers a master wants under an id of its own
// choice. It replaces what was still wanted under that id, so a count of zero
// withdraws it.
type Ask struct {
	ID int64
	Request
}

// Start runs a command in granted containers. Starting one again does nothing.
type Start struct {
	Containers []ContainerID
	Command
}

// Check implements Body.
func (u *Update) Check() error {
	if err := cmp.Or(checkLength("asks", len(u.Asks), MaxAsks), checkAvoided(u.Avoid), u.Announce.check()); err != nil {
		return err
	}
	seen := make(map[int64]bool, len(u.Asks))
	for i := range u.Asks {
		ask := &u.Asks[i]
		if ask.ID < 0 || seen[ask.ID] {
			return Refuse(Invalid, "%s: an id must not be negative or given twice in one call", ask.Title())
		}
		seen[ask.ID] = true
		if err := ask.check(nil); err != nil {
			return Within(ask.Title(), err)
		}
	}
	for i := range u.Start {
		if err := u.Start[i].check(); err != nil {
			return err
		}
	}
	return nil
}

// Title names an ask in messages.
func (a *Ask) Title() string { return fmt.Sprintf("ask %d", a.ID) }

// Finish ends an application with its master's verdict.
type Finish struct {
	App     AppID
	Failed  bool
	Killed  bool // someone asked the master to stop
	Message string
}

// Check implements Body.
func (f *Finish) Check() error { return checkText("the message", f.Message, MaxMessage) }

// Poll asks for the notices that follow one already received, waiting up to
// Hold for the first. It also shows that the master is alive.
type Poll struct {
	unchecked
	App     AppID
	After   uint64
	Hold    time.Duration
	Session uint64 // as in Update
	Ping    bool   // only show that the master is alive
}

// Notices is the result of Poll and Update: what has happened to a master's
// containers. They are kept, across failovers, until they are acknowledged.
type Notices struct {
	Last        uint64 // the number of the last notice so far given
	Grants      []GrantRun
	Completions []Completion
	Warnings    []Warning
	NodeNames   []string
	Notes       []string      // on the Update that this answers
	More        bool          // the rest did not fit
	Timeout     time.Duration // how long an unmanaged master may stay silent
}

// GrantRun announces containers with consecutive ids.
type GrantRun struct {
	Notice    uint64
	Ask       int64
	Priority  int
	Resources resources.Named
	First     ContainerID
	Devices   []uint64 // for each container, a mask of its GPUs
	Nodes     []uint32 // for each container, an index into NodeNames
}

// Warning announces that a container will be preempted unless it ends first.
type Warning struct {
	Notice    uint64
	Container ContainerID
	Within    time.Duration
}

// Completion announces the end of a container.
type Completion struct {
	Notice      uint64
	Ask         int64
	Container   ContainerID
	Cause       Cause
	ExitCode    int // NoExitCode if no process ran or its result is unknown
	PreemptedBy AppID
}

// Succeeded reports whether the container ran its command to an exit code of zero.
func (c *Completion) Succeeded() bool { return c.Cause == CauseExited && c.ExitCode == 0 }
