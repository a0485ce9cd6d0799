package faultfs

import (
	"errors"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// LogPath returns where a controller's directory has its Raft log.
func LogPath(dir string) string { return filepath.Join(dir, "raft.db") }

// CutLogTail cuts a stopped controller's log short, in the middle of the last page that it uses.
func CutLogTail(dir string) error {
	pages, err := pagesInUse(LogPath(dir))
	if err != nil {
		return err
	}
	return os.Truncate(LogPath(dir), pages[len(pages)-1]+int64(os.Getpagesize()/2))
}

// ZeroLogMiddle zeroes 8 KiB of a stopped controller's log, from the middle one of the pages that it uses.
func ZeroLogMiddle(dir string) error {
	pages, err := pagesInUse(LogPath(dir))
	if err != nil {
		return err
	}
	return Zero(LogPath(dir), pages[len(pages)/2], 8<<10)
}

// Zero overwrites part of a file.
func Zero(path string, offset int64, length int) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(make([]byte, length), offset)
	return errors.Join(err, file.Close())
}

// pagesInUse returns their offsets. Much of a bolt file is free, and damage there is none.
func pagesInUse(path string) (offsets []int64, err error) {
	// Bolt maps a copy: a page fault on a volume that this process serves can deadlock with its collector.
	dir, err := os.MkdirTemp("", "weft-log-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	data, err := os.ReadFile(path)
	if err = errors.Join(err, os.WriteFile(LogPath(dir), data, 0o600)); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(LogPath(dir), 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: 1})
	if err != nil {
		return nil, err
	}
	err = db.View(func(tx *bbolt.Tx) error {
		for id := 2; ; id++ { // after the two headers
			page, err := tx.Page(id)
			if page == nil {
				return err
			}
			if page.Type != "free" {
				for overflow := range page.OverflowCount + 1 {
					offsets = append(offsets, int64((id+overflow)*db.Info().PageSize))
				}
				id += page.OverflowCount
			}
		}
	})
	return offsets, errors.Join(err, db.Close())
}
