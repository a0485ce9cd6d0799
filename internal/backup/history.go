package backup

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"path"
)

const historyName = "history"

// addHistory copies an archive that is in use. A journal that is growing ends as it would after
// a crash, and the one listing keeps out a summary that would promise more of it.
func addHistory(to *zip.Writer, history fs.FS) error {
	names, err := fs.Glob(history, "[^.]*") // the others are half written
	for _, name := range names {
		err := use(func() (fs.File, error) { return history.Open(name) }, func(r io.Reader) error {
			w, err := to.CreateHeader(&zip.FileHeader{Name: path.Join(historyName, name), Method: zip.Store})
			if err == nil {
				_, err = io.Copy(w, r)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // one may just have grown too old
			return err
		}
	}
	return err
}

// loadHistory reads any history through, which has zip check its sums.
func (b *Backup) loadHistory() (err error) {
	for _, file := range b.File {
		if path.Dir(file.Name) != historyName {
			continue
		}
		if err := b.read(file.Name, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }); err != nil {
			return err
		}
		b.History, err = fs.Sub(b.ReadCloser, historyName)
	}
	return err
}
