package events

import "strconv"

// AppState is where an application is in its life.
type AppState string

// The states of an application. It is running from its first grant.
const (
	AppPending   AppState = "pending"
	AppRunning   AppState = "running"
	AppSucceeded AppState = "succeeded"
	AppFailed    AppState = "failed"
	AppKilled    AppState = "killed"
)

// Final reports whether the application has ended.
func (s AppState) Final() bool { return s != AppPending && s != AppRunning }

// NodeState says whether a node's capacity counts.
type NodeState string

// The states of a node. One that is draining is stored as active, and only reported so.
const (
	NodeIsActive    NodeState = "active"
	NodeIsDraining  NodeState = "draining"
	NodeIsDrained   NodeState = "drained"
	NodeIsUnhealthy NodeState = "unhealthy"
	NodeIsLost      NodeState = "lost"
)

// Phase is where a container is in its life.
type Phase uint8

// The phases. A container is running once its agent has said so.
const (
	Granted Phase = iota
	Running
	Ended
)

func (p Phase) String() string { return enumName(int(p), "granted", "running", "ended") }

// MarshalJSON writes the phase by name.
func (p Phase) MarshalJSON() ([]byte, error) { return []byte(strconv.Quote(p.String())), nil }

// Cause says why a container ended, or why it is being stopped.
type Cause uint8

// The causes. Their numbers are stored, so new ones go last.
const (
	NoCause           Cause = iota
	CauseExited             // the process ended by itself
	CauseLaunchFailed       // the command could not be started
	CauseInterrupted        // the machine or its supervisor stopped under it
	CauseNodeLost
	CauseKilled   // someone killed the application
	CauseReleased // the master gave it back
	CauseExpired  // the master never started it
	CauseAppEnded // the application, or this attempt of it, ended first
	CauseOutOfMemory
	CauseTimedOut
	CausePreempted
	CauseGangEnded // another member failed, or the gang missed its deadline to start
	CauseDrained   // it was still there when its node's drain reached its deadline
	CauseStopped   // its master told its node to stop it
)

func (c Cause) String() string {
	return enumName(int(c), "", "exited", "launch_failed", "interrupted", "node_lost",
		"killed", "released", "expired", "app_ended", "out_of_memory", "timed_out", "preempted", "gang_ended", "drained", "stopped")
}

// MarshalJSON writes the cause by name.
func (c Cause) MarshalJSON() ([]byte, error) { return []byte(strconv.Quote(c.String())), nil }

// Blameless reports whether the task is not at fault, so that running it again
// uses none of its retries.
func (c Cause) Blameless() bool {
	return c == CauseInterrupted || c == CauseNodeLost || c == CausePreempted || c == CauseDrained
}

// NoExitCode stands for the exit code of a container that has none.
const NoExitCode = -1

func enumName(value int, names ...string) string {
	if value < len(names) {
		return names[value]
	}
	return strconv.Itoa(value)
}
