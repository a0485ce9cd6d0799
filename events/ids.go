// Package events defines everything that crosses the wire or enters the log:
// commands, queries, their results, and the versioned codec for them.
//
// Field names are the wire and log format. A new field may be added at any
// time; renaming or removing one needs a new Version.
package events

import (
	"math/bits"
	"time"
)

// Identifiers count up from 1 and are never reused. Zero means none.
type (
	// AppID identifies an application.
	AppID uint64
	// ContainerID identifies a container.
	ContainerID uint64
	// RequestID identifies a stage of a job, or an ask of a master.
	RequestID uint64
	// NodeID identifies a node. People know nodes by name.
	NodeID uint32
)

// WallTime is a moment for people to read, in Unix milliseconds. Nothing is
// decided by it: deadlines use cluster time, a time.Duration that starts at
// zero with the cluster and never goes back.
type WallTime int64

// Time converts the moment.
func (t WallTime) Time() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalJSON writes the moment in RFC 3339.
func (t WallTime) MarshalJSON() ([]byte, error) { return t.Time().MarshalJSON() }

// DeviceList returns the numbers of the GPUs in a mask.
func DeviceList(mask uint64) (devices []int) {
	for ; mask != 0; mask &= mask - 1 {
		devices = append(devices, bits.TrailingZeros64(mask))
	}
	return devices
}
