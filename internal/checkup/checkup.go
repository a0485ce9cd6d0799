// Package checkup examines the machine of a controller or an agent.
package checkup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

const diskPatience = 2 * time.Second

// Examine reads the clock, and tries the disk of a directory. more may add to the result.
func Examine(dir string, certificate events.Validity, more func(*events.Examination)) events.Examination {
	began := time.Now()
	e := events.Examination{Wall: transport.Wall(began), Certificate: certificate}
	tried := make(chan events.Examination, 1)
	go func(e events.Examination) { tried <- tryDisk(dir, e) }(e)
	select {
	case e = <-tried:
	case <-time.After(diskPatience): // a call to a hung disk cannot be interrupted
		e.DiskFault = fmt.Sprintf("the disk of %s has not finished a few small writes in %v", dir, diskPatience)
	}
	if more != nil {
		more(&e)
	}
	e.Took = time.Since(began)
	return e
}

func tryDisk(dir string, e events.Examination) events.Examination {
	var err error
	if e.FreeBytes, err = FreeBytes(dir); err == nil {
		e.Sync, err = syncTime(dir)
	}
	if err != nil {
		e.DiskFault = err.Error()
	}
	return e
}

// FreeBytes returns the room that an ordinary user has on a directory's disk.
func FreeBytes(dir string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), os.NewSyscallError("statfs", err)
}

func syncTime(dir string) (median time.Duration, err error) {
	file, err := os.CreateTemp(dir, "sync-probe-")
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, 7)
	err = os.Remove(file.Name())
	for i := 0; i < len(times) && err == nil; i++ {
		began := time.Now()
		_, err = file.Write(make([]byte, 4096))
		err, times[i] = errors.Join(err, file.Sync()), time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2], errors.Join(err, file.Close())
}
