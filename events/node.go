package events

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/weft/weft/resources"
)

// Register activates the sender's node. Its result is an Assignment.
type Register struct {
	Instance   uint64 // identifies the agent's data directory
	Boot       uint64 // counts the agent's starts, so that a late copy is known
	Change     uint64 // counts its changes of health since that start, for the same reason
	Rack       string
	Resources  resources.Amounts
	Attributes map[string]string
	Faulty     uint64   // a mask of its GPUs
	Enforces   []string // the limits that it holds containers to
	Address    string   // at which other nodes reach its containers
	Release    string
	Port       int    // at which guests' masters reach it there
	Unhealthy  string // why it is unfit for new work, if it is
}

var rackName = regexp.MustCompile(`^(/[A-Za-z0-9_.-]+)+$`)

// DefaultRack holds the nodes that name no rack.
const DefaultRack = "/default-rack"

// Check implements Body.
func (r *Register) Check() error {
	if r.Instance == 0 {
		return Refuse(Invalid, "a registration needs an instance")
	}
	err := cmp.Or(checkRack(r.Rack), checkAttributes(r.Attributes), checkText("the address", r.Address, MaxName), checkLabels(r.Enforces),
		checkText("the release", r.Release, MaxName),
		checkText("the health report", r.Unhealthy, MaxMessage),
		checkLength("resource types", len(r.Resources), 4*resources.MaxTypes))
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
		if !slices.Contains([]Cause{CauseExited, CauseLaunchFailed, CauseInterrupted, CauseOutOfMemory}, exit.Cause) {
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
	Evicting []ContainerID // stopping, with Grace before the kill
	Grace    time.Duration
	Launches []Launch // commands for as many of Starting as fit the message
}

// Launch is a command and the containers that run it.
type Launch struct {
	App   AppID
	User  string // who submitted it
	Stage string
	Count int
	Command
	Tasks      []Task
	Size       resources.Vector
	Rendezvous Rendezvous // for a gang
	Files      []File
	Sealed     []byte            // the job's secrets as they are stored
	Secrets    map[string]string // opened on the way out, in place of Sealed
	Refusal    string            // why it must fail to launch, if it must

	Guest *GuestLaunch // in place of the command

	MasterAttempt int    // set if the command is an application master
	Credential    []byte // that master's; added on the way out, never stored
}

// Rendezvous is where a gang's members meet: a port on the node of its first.
type Rendezvous struct {
	Host     string
	Port     int
	Restarts int
}

// Task is one container of a Launch.
type Task struct {
	Container ContainerID
	Index     int
	Devices   uint64
}
