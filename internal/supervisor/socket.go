//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// withSocketAddress names dir's socket through a descriptor for dir, because an
// address holds only 108 bytes and dir may be longer.
func withSocketAddress(dir string, use func(*net.UnixAddr) error) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	address := &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", handle.Fd(), socketName)}
	return errors.Join(use(address), handle.Close())
}

// listen replaces any old socket, so the caller must hold dir's lock.
func listen(dir string) (listener *net.UnixListener, err error) {
	err = withSocketAddress(dir, func(address *net.UnixAddr) error {
		if err := os.Remove(address.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if listener, err = net.ListenUnix(address.Net, address); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false) // by then the address means something else
		return os.Chmod(address.Name, privateFile)
	})
	return listener, err
}

// dial connects to dir's supervisor and returns its process id.
func dial(dir string) (conn *net.UnixConn, pid int, err error) {
	err = withSocketAddress(dir, func(address *net.UnixAddr) error {
		conn, err = net.DialUnix(address.Net, nil, address)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if pid, err = authenticate(conn, os.Geteuid()); err != nil {
		return nil, 0, errors.Join(err, conn.Close())
	}
	return conn, pid, nil
}

// authenticate returns the process at the other end, if it belongs to uid.
func authenticate(conn *net.UnixConn, uid int) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	if int(peer.Uid) != uid {
		return 0, fmt.Errorf("the socket's other end is user %d, not user %d: %w", peer.Uid, uid, fs.ErrPermission)
	}
	return int(peer.Pid), nil
}
