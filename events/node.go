package events

import (
	"cmp"
	"regexp"
	"time"

	"github.com/weft/weft/resources"
)

// Register activates the sender's node. Its result is an Assignment.
type Register struct {
	Instance   uint64 // identifies the agent's data directory
	Boot       uint64 // counts the agent's starts, so that a late copy is known
	Rack       string
	Resources  resources.Amounts
	Attributes map[string]string
}

var rackName = regexp.MustCompile(`^(/[A-Za-z0-9_.-]+)+$`)

// DefaultRack holds the nodes that name no rack.
const DefaultRack = "/default-rack"

// Check implements Body.
func (r *Register) Check() error {
	if r.Instance == 0 {
		return Refuse(Invalid, "a registration needs an instance")
	}
	err := cmp.Or(checkRack(r.Rack), checkAttributes(r.Attributes), checkLength("resource types", len(r.Resources), 4*resources.MaxTypes))
	for _, name := range sortedKeys(r.Resources) {
		err = cmp.Or(err, checkText("a resource type", name, MaxName), checkText(name, r.Resources[name], MaxName))
	}
	return err
}

func checkRack(rack string) error {
	if len(rack) > MaxName || !rackName.MatchString(rack) {
		return Refuse(Invalid, "rack %.64q must be a path such as /r1, of letters, digits and _ . -", rack)
	}
	return nil
}

// Report says what has happened to containers on the sender's node. Its result
// is an Assignment.
type Report struct {
	Instance uint64
	Started  []ContainerID
	Exits    []Exit
}

// Exit says that all of a container's processes are gone.
type Exit struct {
	Container ContainerID
	Cause     Cause
	Code      int
	Detail    string
}

// Check implements Body.
func (r *Report) Check() error {
	for _, exit := range r.Exits {
		if exit.Cause != CauseExited && exit.Cause != CauseLaunchFailed && exit.Cause != CauseInterrupted {
			return Refuse(Invalid, "a node cannot report the cause %q", exit.Cause)
		}
		err := cmp.Or(checkRange("the exit code", exit.Code, NoExitCode, 255), checkText("the detail", exit.Detail, MaxMessage))
		if err != nil {
			return err
		}
	}
	return nil
}

// Revision orders a node's assignments.
type Revision struct {
	Epoch uint64 // rises if the cluster's history is ever rewound
	Index uint64
}

// Before reports whether r is older than other.
func (r Revision) Before(other Revision) bool {
	return cmp.Or(cmp.Compare(r.Epoch, other.Epoch), cmp.Compare(r.Index, other.Index)) < 0
}

// Heartbeat shows that a node is alive. The leader sends an Assignment if the
// node is behind or asks for one, and otherwise says nothing.
type Heartbeat struct {
	unchecked
	Instance uint64
	Revision Revision
	Answer   bool
}

// Assignment is everything that a node should have, at a revision.
type Assignment struct {
	Revision    Revision
	Instance    uint64        // the agent that holds this node's name
	Active      bool          // if not, the agent must register
	Interval    time.Duration // between heartbeats
	ClusterSize int

	// Horizon is the next container id. A container below it that is not
	// listed has ended; of later ones this assignment says nothing.
	Horizon  ContainerID
	Starting []ContainerID
	Running  []ContainerID
	Stopping []ContainerID
	Launches []Launch // commands for as many of Starting as fit the message
}

// Launch is a command and the containers that run it.
type Launch struct {
	App   AppID
	Stage string
	Count int
	Command
	Tasks []Task

	MasterAttempt int    // set if the command is an application master
	Credential    []byte // that master's; added on the way out, never stored
}

// Task is one container of a Launch.
type Task struct {
	Container ContainerID
	Index     int
}
