//go:build linux

// Package faultfs gives one process a data directory on a disk that a test can
// slow, hang, fill or cut the power of. Mounting takes root and /dev/fuse.
package faultfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Volume is a mounted directory.
type Volume struct {
	dir, backing string
	server       *fuse.Server
	platter      *platter
	hung, full   atomic.Bool
	syncDelay    atomic.Int64
}

// Mount puts a volume at dir, which no process may be using. What dir holds
// already counts as synced. Until Unmount the files really are in dir+".backing".
func Mount(dir string) (*Volume, error) {
	v := &Volume{dir: dir, backing: dir + ".backing"}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Rename(dir, v.backing)); err != nil {
		return nil, err
	}
	return v, v.attach()
}

func (v *Volume) attach() (err error) {
	if v.platter, err = loadPlatter(v.backing); err != nil {
		return err
	}
	root, err := fs.NewLoopbackRoot(v.backing)
	if err := errors.Join(err, os.Mkdir(v.dir, 0o700)); err != nil {
		return err
	}
	v.server, err = fs.Mount(v.dir, &node{root.(*fs.LoopbackNode), v}, &fs.Options{
		AttrTimeout: new(time.Second), EntryTimeout: new(time.Second),
		MountOptions: fuse.MountOptions{
			Name: "faultfs", DirectMountStrict: true, DisableXAttrs: true,
			DisabledCapabilities: fuse.CAP_PASSTHROUGH, // or the kernel would write without asking
		},
	})
	return err
}

// detach removes the mount point too. That ends the copies of the mount in
// namespaces made since, which would keep the server running.
func (v *Volume) detach() error {
	err := syscall.Unmount(v.dir, 0)
	for tries := 0; errors.Is(err, syscall.EBUSY) && tries < 50; tries++ { // a killed process lets go in a moment
		time.Sleep(20 * time.Millisecond)
		err = syscall.Unmount(v.dir, 0)
	}
	if err != nil {
		return fmt.Errorf("unmounting %s: %w", v.dir, err)
	}
	if err = os.Remove(v.dir); err == nil {
		v.server.Wait()
	}
	return err
}

// Slow makes every sync take longer by d.
func (v *Volume) Slow(d time.Duration) { v.syncDelay.Store(int64(d)) }

// Hang blocks writes, syncs and new names until Heal, or until their process is killed.
func (v *Volume) Hang() { v.hung.Store(true) }

// Fill makes every write and every new name fail with ENOSPC.
func (v *Volume) Fill() { v.full.Store(true) }

// Heal ends Slow, Hang and Fill.
func (v *Volume) Heal() {
	v.Slow(0)
	v.hung.Store(false)
	v.full.Store(false)
}

// PowerCut discards all that POSIX does not promise to keep: what was written
// since each file's last sync, and each directory's changes since its own. Every
// process that uses the volume must have been killed.
func (v *Volume) PowerCut() error {
	if err := v.detach(); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(v.backing), v.platter.root.writeTo(v.backing)); err != nil {
		return err
	}
	return v.attach()
}

// Unmount leaves the files in a plain directory again.
func (v *Volume) Unmount() error {
	v.Heal()
	err := v.detach()
	if err != nil { // even then, leave no mount behind
		err = errors.Join(err, syscall.Unmount(v.dir, syscall.MNT_DETACH), os.Remove(v.dir))
	}
	return errors.Join(err, os.Rename(v.backing, v.dir))
}

// await returns once the disk responds. The kernel lets no process die while
// FUSE holds one of its calls, so the call of a killed one is given up.
func (v *Volume) await(ctx context.Context) syscall.Errno {
	for ; v.hung.Load(); time.Sleep(20 * time.Millisecond) {
		if caller, known := fuse.FromContext(ctx); known && killed(caller.Pid) {
			return syscall.EIO
		}
	}
	return fs.OK
}

func (v *Volume) awaitRoom(ctx context.Context) syscall.Errno {
	if errno := v.await(ctx); errno != fs.OK || !v.full.Load() {
		return errno
	}
	return syscall.ENOSPC
}

// pendingKill matches a mask of signals in which bit 8, for SIGKILL, is set.
var pendingKill = regexp.MustCompile(`(?m)^SigPnd:\s\w*[13579bdf]\w\w$`)

func killed(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	return err == nil && pendingKill.Match(status)
}
