//go:build linux

package faultfs

import (
	"context"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// node passes calls on to the backing directory, subject to the volume's
// faults, and tells the platter what they did.
type node struct {
	*fs.LoopbackNode
	volume *Volume
}

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{child.(*fs.LoopbackNode), n.volume}
}

// number is that of a file's backing inode, since the backing directory is on one device.
func (n *node) number() uint64 { return n.StableAttr().Ino }

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	if errno := n.volume.awaitRoom(ctx); errno != fs.OK {
		return nil, nil, 0, errno
	}
	child, file, fuseFlags, errno := n.LoopbackNode.Create(ctx, name, flags, mode, out)
	if errno == fs.OK {
		n.volume.platter.allocate(child.StableAttr().Ino)
	}
	return child, file, fuseFlags, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if errno := n.volume.awaitRoom(ctx); errno != fs.OK {
		return nil, errno
	}
	child, errno := n.LoopbackNode.Mkdir(ctx, name, mode, out)
	if errno == fs.OK {
		n.volume.platter.allocate(child.StableAttr().Ino)
	}
	return child, errno
}

func (n *node) Write(ctx context.Context, file fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	if errno := n.volume.awaitRoom(ctx); errno != fs.OK {
		return 0, errno
	}
	written, errno := file.(fs.FileWriter).Write(ctx, data, offset)
	if errno == fs.OK {
		n.volume.platter.write(n.number(), data[:written], int(offset))
	}
	return written, errno
}

// CopyFileRange is refused, so that the kernel copies by Write.
func (*node) CopyFileRange(context.Context, fs.FileHandle, uint64, *fs.Inode, fs.FileHandle, uint64, uint64, uint64) (uint32, syscall.Errno) {
	return 0, syscall.ENOSYS
}

func (n *node) Setattr(ctx context.Context, file fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	errno := n.LoopbackNode.Setattr(ctx, file, in, out)
	if size, resized := in.GetSize(); resized && errno == fs.OK {
		n.volume.platter.truncate(n.number(), int(size))
	}
	return errno
}

func (n *node) Fsync(ctx context.Context, _ fs.FileHandle, _ uint32) syscall.Errno {
	time.Sleep(time.Duration(n.volume.syncDelay.Load()))
	if errno := n.volume.await(ctx); errno != fs.OK {
		return errno
	}
	if n.IsDir() {
		return fs.ToErrno(n.volume.platter.syncDir(filepath.Join(n.volume.backing, n.Path(nil))))
	}
	n.volume.platter.syncFile(n.number())
	return fs.OK
}

// OpendirHandle hides the handle's own Fsyncdir, so that Fsync is called.
func (n *node) OpendirHandle(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	type listing interface {
		fs.FileReaddirenter
		fs.FileSeekdirer
		fs.FileReleasedirer
	}
	dir, fuseFlags, errno := n.LoopbackNode.OpendirHandle(ctx, flags)
	if errno != fs.OK {
		return nil, 0, errno
	}
	return struct{ listing }{dir.(listing)}, fuseFlags, fs.OK
}

func (n *node) Statfs(ctx context.Context, out *fuse.StatfsOut) syscall.Errno {
	errno := n.LoopbackNode.Statfs(ctx, out)
	if n.volume.full.Load() {
		out.Bfree, out.Bavail = 0, 0
	}
	return errno
}

// Open keeps the kernel's cache, as a real disk does. Otherwise bolt would fetch its whole file a page at a time.
func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	file, how, errno := n.LoopbackNode.Open(ctx, flags)
	return file, how | fuse.FOPEN_KEEP_CACHE, errno
}
