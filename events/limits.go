package events

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on what may be sent or stored. docs/limits.md explains each.
const (
	MaxCallBytes  = 256 << 10
	MaxEntryBytes = 512 << 10
	MaxReplyBytes = 1 << 20
	MaxDepth      = 32      // nesting of lists and maps
	MaxList       = 1 << 16 // elements of one list or map

	MaxName    = 255
	MaxMessage = 2048
	MaxCount   = 10_000_000 // containers of one request
	MaxStages  = 256
	MaxRetries = 1000
	MaxAsks    = 4096 // asks in one call

	MaxPlaces       = 10_000 // in one list
	MaxAttributes   = 64     // of a node, or matches of a request, or values of a match
	MaxLabels       = 1000
	MaxQueues       = 2000
	MaxQueueDepth   = 8
	MaxGang         = 5000 // members
	MaxDevices      = 64   // GPUs of a node
	MaxDependencies = 1000 // of a job
	MaxProfiles     = 1000
	MaxFiles        = 256 // of a job
	MaxFileBytes    = 4 << 30
	MaxNotes        = 8 // in the answer to one call

	MaxNodes             = 100_000
	MaxContainersPerNode = 10_000
	MaxLiveApps          = 200_000
	MaxKeptAsks          = 1_000_000 // of one application

	MaxRetrying = 30 * time.Minute // how long a client may repeat one command
)

// checkText refuses text that is too long, or that could steer a terminal.
func checkText(field, text string, limit int) error {
	if len(text) > limit {
		return Refuse(TooLarge, "%s is %d bytes; the limit is %d", field, len(text), limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return Refuse(Invalid, "%s %.64q must be text without control characters", field, text)
	}
	return nil
}

func checkRange(field string, value, low, high int) error {
	if value < low || value > high {
		return Refuse(Invalid, "%s is %d; it must be from %d to %d", field, value, low, high)
	}
	return nil
}

func checkLength(field string, length, limit int) error {
	if length > limit {
		return Refuse(TooLarge, "there are %d %s; the limit is %d", length, field, limit)
	}
	return nil
}

// sortedKeys lets a check visit a map in the same order on every replica.
func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
