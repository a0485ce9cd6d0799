package events

import "time"

// ClusterVersion is the latest meaning of the log that this release knows. A
// release that changes what an event does, or adds one, raises it, and behaves
// in the new way only once the state has that version.
const ClusterVersion = 1

// Upgrade raises the cluster's version, once every controller has said that it can follow.
type Upgrade struct {
	unchecked
	Version int
}

// Found begins an epoch with new controllers: a cluster's first, or the one
// after a restore. It is applied offline, and the result is the first snapshot.
type Found struct {
	Epoch       uint64
	Lost        time.Duration // how long before now the state was last known to be whole
	Controllers []string
	Admin       string // if any
}

// Confirm returns nothing, from a leader that has checked that it still leads.
type Confirm struct{ unchecked }

// GetStatus returns the ControllerInfo of the controller it is sent to. It
// needs no leader.
type GetStatus struct {
	unchecked
	Hash  bool // include the hash, which reads the whole state
	Files bool // count the files that it lacks
}

// ControllerInfo describes a controller, in its own words.
type ControllerInfo struct {
	Name         string   `json:"name"`
	Role         string   `json:"role"` // leader, follower, candidate, stalled, joining, leaving or unreachable
	Address      string   `json:"address"`
	Release      string   `json:"release"`
	AppliedIndex uint64   `json:"applied_index"`
	StateHash    string   `json:"state_hash"`
	Hears        []string `json:"hears"`                // the controllers that it hears on the bus
	Version      int      `json:"cluster_version"`      // in force
	DiskFault    string   `json:"disk_fault,omitempty"` // why it cannot write its log
	Supports     int      `json:"-"`                    // its ClusterVersion
	Generation   uint64   `json:"-"`
	Ready        bool     `json:"-"`
	MissingFiles int      `json:"-"`
	Members      []string `json:"-"`
}

// Examine returns the Examination of the controller it is sent to, or through
// the leader that of a node.
type Examine struct {
	unchecked
	Node string
}

// Examination is what a controller or an agent finds on its own machine.
type Examination struct {
	Wall        WallTime
	Took        time.Duration // from reading Wall until the answer
	Sync        time.Duration // the median time to write and sync a little
	DiskFault   string
	FreeBytes   uint64
	Certificate Validity
	Unreachable []string // ports of the other controllers
}

// Validity is the time for which a certificate is good.
type Validity struct{ Issued, Expires WallTime }

// Spent reports whether so many thirds of it have passed. A certificate is renewed after the first.
func (v Validity) Spent(thirds int64, now WallTime) bool { return now >= v.After(thirds) }

// After returns the moment by which so many thirds of it have passed.
func (v Validity) After(thirds int64) WallTime {
	return v.Issued + (v.Expires-v.Issued)*WallTime(thirds)/3
}

// GetMetrics asks a node for its Prometheus metrics, as text.
type GetMetrics struct{ unchecked }
