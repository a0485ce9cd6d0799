package supervisor

import "fmt"

// Launch describes a container to start.
type Launch struct {
	ID uint64
	// Argv[0] is looked up in Env's PATH unless it contains a slash.
	Argv []string
	// Env is the whole environment. The last value of a repeated name wins.
	Env []string
	// Limits apply as far as Enforceable says that they can.
	Limits Limits
	// Account is who the container runs as; nil means the supervisor's own.
	Account *Account
	// Files are small private files, such as a credential, by plain file name.
	// They are at FilePath until the container is forgotten.
	Files map[string][]byte
	// Prepared, if set, is the absolute path of a directory on the supervisor's
	// file system. It is moved to become the working directory, or else deleted.
	Prepared string
	// MaxOutput bounds the bytes that are kept of each stream. Zero sets no bound.
	MaxOutput int64
	// Refusal, if set, is why the container must fail to launch.
	Refusal string
	// Fault, if set, is why this node cannot start it, which ends it as Interrupted.
	Fault string
}

// Limits bound a container's whole process tree. A zero field sets no bound,
// and the zero value needs no cgroup.
type Limits struct {
	// Memory is in bytes and includes swap. Less than 16 MiB counts as that.
	Memory int64
	// MilliCPU sets a weight and a quota. The quota is at least 100.
	MilliCPU int64
	// Processes counts threads too.
	Processes int64
}

// Account is a user of the node. Only root can run a container as another one.
type Account struct {
	UID, GID uint32
	Groups   []uint32
}

// Outcome says whether a container has ended, and how.
type Outcome uint8

// The journal and the socket carry these numbers, so only append to them.
const (
	// Running means that some process of the container is still there.
	Running Outcome = iota
	// Exited means that the main process ended, with its own exit code or with
	// 128 plus the signal that killed it.
	Exited
	// LaunchFailed means that the command cannot run: the exit code is 127 if
	// it was not found and 126 otherwise.
	LaunchFailed
	// Interrupted means that there is no result, through no fault of the command.
	Interrupted
	// OutOfMemory means that the kernel killed a process of the container for
	// its memory limit. The exit code is the main process's.
	OutOfMemory
)

func (o Outcome) String() string {
	switch o {
	case Running:
		return "running"
	case Exited:
		return "exited"
	case LaunchFailed:
		return "launch failed"
	case Interrupted:
		return "interrupted"
	case OutOfMemory:
		return "out of memory"
	}
	return fmt.Sprintf("outcome %d", uint8(o))
}

// Status is what the supervisor knows about a container.
type Status struct {
	ID       uint64
	Outcome  Outcome
	ExitCode int
	Detail   string
}

func interrupted(id uint64, reason string) Status {
	return Status{ID: id, Outcome: Interrupted, Detail: reason}
}
