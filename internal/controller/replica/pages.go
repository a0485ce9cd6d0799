package replica

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
)

// The layout of a bolt file, in its version 2.
const (
	pageHeaderSize = 16 // id, kind, number of elements, number of further pages
	elementSize    = 16
	branchPage     = 1
	leafPage       = 2
	bucketElement  = 1

	// Fields of the two first pages, each of which describes one commit.
	metaPageSize = pageHeaderSize + 8
	metaRoot     = pageHeaderSize + 16
	metaPages    = pageHeaderSize + 40
	metaCommit   = pageHeaderSize + 48
	metaChecksum = pageHeaderSize + 56
)

var native = binary.NativeEndian

// pages walks a bolt file without trusting it. Bolt cannot: on damage it panics
// in a goroutine of its own, or silently goes back to its last commit but one.
type pages struct {
	path        string
	file        io.ReaderAt
	size, count uint64
	seen        map[uint64]bool
	least       []byte            // that the next key of the bucket may be
	offsets     map[uint64]uint64 // of each entry, by its index
}

// locateEntries checks every page that is in use, and returns where each entry is.
func locateEntries(path string, file io.ReaderAt, length int64) (map[uint64]uint64, error) {
	p := &pages{path: path, file: file, seen: map[uint64]bool{}, offsets: map[uint64]uint64{}}
	meta, err := p.meta(0)
	if err != nil {
		return nil, err
	}
	p.size = uint64(native.Uint32(meta[metaPageSize:]))
	other, err := p.meta(p.size)
	if err != nil {
		return nil, err
	}
	if native.Uint64(other[metaCommit:]) > native.Uint64(meta[metaCommit:]) {
		meta = other
	}
	if p.count = native.Uint64(meta[metaPages:]); p.count*p.size > uint64(length) {
		return nil, damaged(path, uint64(length), "it ends there, short of %d bytes", p.count*p.size)
	}
	return p.offsets, p.visit(native.Uint64(meta[metaRoot:]), 0)
}

func (p *pages) read(offset, length uint64) ([]byte, error) {
	data := make([]byte, length)
	if _, err := p.file.ReadAt(data, int64(offset)); err != nil {
		return nil, damaged(p.path, offset, "%v", err)
	}
	return data, nil
}

func (p *pages) meta(offset uint64) ([]byte, error) {
	meta, err := p.read(offset, metaChecksum+8)
	if err != nil {
		return nil, err
	}
	sum := fnv.New64a()
	if _, _ = sum.Write(meta[pageHeaderSize:metaChecksum]); sum.Sum64() != native.Uint64(meta[metaChecksum:]) { // a hash cannot fail
		return nil, damaged(p.path, offset, "its header does not match its checksum")
	}
	return meta, nil
}

// visit checks the tree under a page, which the bytes at the offset from refer to.
func (p *pages) visit(id, from uint64) error {
	if id < 2 || id >= p.count || p.seen[id] {
		return damaged(p.path, from, "it refers to page %d, which cannot be", id)
	}
	p.seen[id] = true
	offset := id * p.size
	header, err := p.read(offset, pageHeaderSize)
	if err != nil {
		return err
	}
	span := 1 + uint64(native.Uint32(header[12:]))
	if native.Uint64(header) != id || id+span > p.count {
		return damaged(p.path, offset, "page %d is not there", id)
	}
	page, err := p.read(offset, span*p.size)
	if err != nil {
		return err
	}
	return p.visitElements(page, offset)
}

func (p *pages) visitElements(page []byte, offset uint64) error {
	kind, end := native.Uint16(page[8:]), pageHeaderSize+elementSize*uint64(native.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage || end > uint64(len(page)) {
		return damaged(p.path, offset, "a page has an impossible header")
	}
	for at := uint64(pageHeaderSize); at < end; at += elementSize {
		field := func(n uint64) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		key, keySize, valueSize := at+field(1), field(2), field(3)
		if kind == branchPage {
			key, keySize, valueSize = at+field(0), field(1), 0
		}
		value := key + keySize
		if key < end || value+valueSize > uint64(len(page)) {
			return damaged(p.path, offset+at, "a record is outside its page")
		}
		name := page[key:value:value]
		if bytes.Compare(name, p.least) < 0 {
			return damaged(p.path, offset+key, "a key is out of order")
		}
		var err error
		switch {
		case kind == branchPage:
			p.least = name
			err = p.visit(native.Uint64(page[at+8:]), offset+at)
		case field(0) == bucketElement:
			p.least = nil
			err = p.visitBucket(page[value:][:valueSize], offset+value)
		case keySize == 8: // the keys of the term and the vote are longer
			p.offsets[binary.BigEndian.Uint64(name)] = offset + key
		}
		if err != nil {
			return err
		}
		if kind == leafPage {
			p.least = append(name, 0)
		}
	}
	return nil
}

// visitBucket follows a bucket's root. A small bucket has none, and holds its one page itself.
func (p *pages) visitBucket(bucket []byte, offset uint64) error {
	const headerSize = 16
	switch {
	case len(bucket) == headerSize:
		return p.visit(native.Uint64(bucket), offset)
	case len(bucket) >= headerSize+pageHeaderSize && native.Uint64(bucket) == 0:
		return p.visitElements(bucket[headerSize:], offset+headerSize)
	}
	return damaged(p.path, offset, "a bucket has an impossible header")
}
