//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// The methods here take a nil account for the supervisor's own.

func (a *Account) credential() *syscall.Credential {
	if a == nil {
		return nil
	}
	return &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
}

// own gives the account a file in a directory that only the supervisor can change.
func (a *Account) own(path string) error {
	if a == nil {
		return nil
	}
	return os.Lchown(path, int(a.UID), int(a.GID))
}

// do runs use with only the account's rights to files, or not at all. The
// rights are this thread's alone, so use must not start goroutines.
func (a *Account) do(use func() error) error {
	if a == nil {
		return use()
	}
	ownGroups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	groups := make([]int, len(a.Groups))
	for i, group := range a.Groups {
		groups[i] = int(group)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Setgroups(groups); err != nil {
		return fmt.Errorf("take the groups of user %d: %w", a.UID, err)
	}
	if err = setFileIDs(int(a.UID), int(a.GID)); err == nil {
		err = use()
	}
	if err := errors.Join(setFileIDs(os.Geteuid(), os.Getegid()), unix.Setgroups(ownGroups)); err != nil {
		panic(err) // to go on would be to do other users' work as this one
	}
	return err
}

// setFileIDs sets each id twice: the calls report no failure, only the old id.
func setFileIDs(uid, gid int) error {
	if err := errors.Join(unix.Setfsgid(gid), unix.Setfsuid(uid)); err != nil {
		return err
	}
	gotGID, _ := unix.SetfsgidRetGid(gid)
	gotUID, _ := unix.SetfsuidRetUid(uid)
	if gotUID != uid || gotGID != gid {
		return fmt.Errorf("cannot act as user %d and group %d", uid, gid)
	}
	return nil
}

// ownerOf returns nil for a file of the supervisor's own.
func ownerOf(info os.FileInfo) *Account {
	stat := info.Sys().(*syscall.Stat_t)
	if int(stat.Uid) == os.Geteuid() {
		return nil
	}
	return &Account{UID: stat.Uid, GID: stat.Gid}
}
