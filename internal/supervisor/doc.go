// Package supervisor runs a node's containers as plain processes, under one
// long-lived parent that is apart from the node agent. The agent can be killed
// and restarted while work runs, and misses no exit.
//
// # Contract
//
// An id starts at most once until it is forgotten: its start is synced to a
// journal before the fork. It is Running, and then has exactly one ending.
//
// An ending is reported only after the container's whole process tree is gone,
// and after it is written to the journal. If the journal cannot be written,
// nothing new starts, and endings are reported from memory until it can.
//
// A supervisor that follows a killed one first ends the survivors and then
// reports them Interrupted, even if the journal was emptied or damaged.
//
// A container has its own session and an empty working directory, which is
// deleted when the container is forgotten. It inherits no descriptors but its
// three standard streams, and no ignored or blocked signals. Its environment
// and arguments never reach the disk, except that the Detail of a failed launch
// names the program.
//
// # Finding a tree
//
// This needs neither cgroups nor root. The supervisor is a child subreaper, so
// every process of a container descends from one of the supervisor's children,
// and the tree is gone when no such child is left. An orphan is traced to its
// container by an inherited mark (see mark.go), by its session, or by having
// been seen in the tree before. This is bookkeeping, not a sandbox: an orphan
// that sheds all three is killed only once no container is running.
//
// # Files
//
//	lock             held by the supervisor
//	socket           the control socket, for the same user only
//	journal          starts and endings, one checksummed line each
//	supervisor.log   the supervisor's own messages
//	work/ID/         a working directory
//	trash/           working directories that are being deleted
//	output/M/T/ID.*  stdout and stderr, grouped by millions and thousands of ids
//
// The package runs on Linux. Elsewhere it compiles and returns errors.
package supervisor
