//go:build linux

package faultfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// platter is what would outlast a power cut. It is kept in memory.
type platter struct {
	mu     sync.Mutex
	inodes map[uint64]*inode // by their present numbers in the backing directory
	root   *inode
}

// inode is a file, directory or symbolic link as of its last sync.
type inode struct {
	mode     fs.FileMode
	data     []byte
	unsynced []func()
	children map[string]*inode
}

func number(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// loadPlatter takes a whole tree as synced.
func loadPlatter(dir string) (*platter, error) {
	p := &platter{inodes: map[uint64]*inode{}}
	return p, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
		case info.IsDir():
			if err = p.syncDir(path); path == dir {
				p.root = p.inode(number(info))
				p.root.mode = info.Mode()
			}
		case info.Mode().IsRegular():
			p.inode(number(info)).data, err = os.ReadFile(path)
		}
		return err
	})
}

func (p *platter) inode(number uint64) *inode {
	if p.inodes[number] == nil {
		p.inodes[number] = new(inode)
	}
	return p.inodes[number]
}

// allocate parts a number from the deleted inode that had it, which a synced directory may still list.
func (p *platter) allocate(number uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.inodes, number)
}

func (p *platter) change(number uint64, apply func(*inode)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.inode(number)
	file.unsynced = append(file.unsynced, func() { apply(file) })
}

func (p *platter) write(number uint64, data []byte, offset int) {
	data = slices.Clone(data)
	p.change(number, func(file *inode) {
		file.resize(max(len(file.data), offset+len(data)))
		copy(file.data[offset:], data)
	})
}

func (p *platter) truncate(number uint64, size int) {
	p.change(number, func(file *inode) { file.resize(size) })
}

func (i *inode) resize(size int) {
	i.data = append(i.data, make([]byte, max(size-len(i.data), 0))...)[:size]
}

func (p *platter) syncFile(number uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.inode(number)
	for _, apply := range file.unsynced {
		apply()
	}
	file.unsynced = nil
}

func (p *platter) syncDir(path string) error {
	dir, err := os.Stat(path)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	entries, err := os.ReadDir(path)
	children := map[string]*inode{}
	for _, entry := range entries {
		info, gone := entry.Info()
		if gone != nil {
			continue
		}
		switch child := p.inode(number(info)); info.Mode().Type() {
		case 0, fs.ModeDir:
			child.mode, children[entry.Name()] = info.Mode(), child
		case fs.ModeSymlink:
			target, _ := os.Readlink(filepath.Join(path, entry.Name())) // it has just been seen
			children[entry.Name()] = &inode{mode: info.Mode(), data: []byte(target)}
		}
	}
	p.inode(number(dir)).children = children
	return err
}

func (i *inode) writeTo(path string) error {
	switch i.mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(string(i.data), path)
	case fs.ModeDir:
		err := os.Mkdir(path, i.mode)
		for name, child := range i.children {
			err = errors.Join(err, child.writeTo(filepath.Join(path, name)))
		}
		return err
	}
	return os.WriteFile(path, i.data, i.mode)
}
