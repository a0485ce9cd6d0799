package program

import "time"

var started = time.Now()

// CautiousNow is the time by which to delete what is old: the wall clock's, less
// any jump forward since this process started.
func CautiousNow() time.Time {
	now := time.Now()
	steady := started.Add(now.Sub(started))
	return time.UnixMilli(min(now.UnixMilli(), steady.UnixMilli()))
}
