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
// A container has its own session and a working directory, empty or Prepared,
// which is deleted when it is forgotten. It inherits no descriptors but its
// three standard streams, and no ignored or blocked signals. Its environment
// and arguments never reach the disk, except that the Detail of a failed launch
// names the program. Its Files do, beside the working directory, and go with it.
//
// Its output goes through pipes, and is all in its files before its ending is
// reported. Past MaxOutput a stream loses its middle, and readers are told how
// much (see spool.go). Output that the disk refuses is dropped.
//
// # Finding a tree
//
// This needs neither cgroups nor root. The supervisor is a child subreaper, so
// every process of a container descends from one of the supervisor's children,
// and the tree is gone when no such child is left. An orphan is traced to its
// container by an inherited mark (see mark.go), by its session, or by having
// been seen in the tree before. This is bookkeeping, not a sandbox: an orphan
// that sheds all three, and has no cgroup to give it away, is killed only once
// no container is running.
//
// # Limits
//
// A container with Limits is in a cgroup of its own before its first
// instruction, at weft-HASH/ID-SERIAL beneath the supervisor's cgroup. The
// supervisor never enters it. A limit that cannot be enforced is logged once and
// left out. Cgroups are removed soon after their containers end, and at the
// latest by Shutdown or by the next supervisor.
//
// If the kernel kills a process for the memory limit the whole tree is ended,
// and unless the main process exited 0 first it is OutOfMemory.
//
// On cgroup v1 the main process is traced until it has been moved, so when it
// runs as an Account its own set-user-ID bit is ignored; its children's are not.
//
// Cgroup v2 needs Linux 5.7, and a cgroup that is delegated to Weft. The kernel
// gives no controllers to the children of a cgroup that has processes, so these
// are moved to a child, weft-daemons, which stays. If one of them runs another
// executable, none is moved and nothing is enforced. Under systemd, set
// Delegate=yes and DelegateSubgroup=weft-daemons.
//
// # Accounts
//
// Root can run a container as an Account, which then owns its working
// directory and Files and can open nothing else here. The directories
// above the supervisor's must let it search them. Its program is looked up, and
// its directories are emptied, with its rights; what it may not delete stays in
// the trash. Containers of one account are not protected from each other.
//
// # Files
//
//	lock             held by the supervisor
//	socket           the control socket, for the same user only
//	journal          starts and endings, one checksummed line each
//	supervisor.log   the supervisor's own messages
//	cgroups          where its cgroups are, for cleaning up after a crash
//	work/ID/         a working directory
//	files/ID/        a container's Files
//	trash/           directories that are being deleted
//	output/M/T/ID.*  stdout and stderr, grouped by millions and thousands of ids
//	output/M/pruned  a bit for each id whose output was deleted
//
// The package runs on Linux. Elsewhere it compiles and returns errors.
package supervisor
