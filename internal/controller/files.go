package controller

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/backup"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/transport"
)

const (
	copyInterval  = 2 * time.Second
	sweepInterval = 10 * time.Minute
	uploadGrace   = time.Hour // for a file's job to be submitted
)

// onFile checks the file that a request names.
func onFile(handle func(request, events.FileKey) error) func(request) error {
	return func(r request) error {
		key := events.FileKey{User: r.PathValue("user"), Hash: r.PathValue("hash")}
		if r.caller.Role.Kind() == events.RoleUser && r.caller.Name != key.User {
			return events.Refuse(events.Forbidden, "the files of %.64q are not those of %s", key.User, r.caller)
		}
		if err := key.Check(); err != nil {
			return err
		}
		return handle(r, key)
	}
}

func (c *controller) getFile(r request, key events.FileKey) error {
	file, err := c.files.Read(key)
	if err != nil {
		return err
	}
	r.response.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(r.response, r.Request, "", time.Time{}, file)
	return file.Close()
}

func (c *controller) putFile(r request, key events.FileKey) error {
	if err := c.files.Put(key, r.ContentLength, r.Body); err != nil {
		return err
	}
	return c.spreadFile(r, key)
}

// spreadFile returns once a majority hold a file that this controller has. The rest go on copying.
func (c *controller) spreadFile(r request, key events.FileKey) error {
	if err := c.files.Renew(key); err != nil {
		return err
	}
	voters := c.replica.Voters()
	results := make(chan error, len(voters))
	for _, voter := range voters {
		go func() { results <- c.conn.CopyTo(context.WithoutCancel(r.Context()), voter.Address, key) }()
	}
	var failure error
	held := 0
	for range voters {
		if err := <-results; err != nil {
			failure = err
		} else if held++; held > len(voters)/2 {
			return nil
		}
	}
	return events.Within("too few controllers could store the file", failure)
}

func (c *controller) copyFile(r request, key events.FileKey) error {
	if c.files.Renew(key) == nil {
		return nil
	}
	from := c.route().Controllers
	if member, listed := c.replica.Member(r.caller); listed {
		from = []string{member.Address}
	}
	return c.fetchFile(r.Context(), from, key)
}

func (c *controller) fetchFile(ctx context.Context, from []string, key events.FileKey) error {
	content, size, err := c.conn.DownloadFrom(ctx, from, key)
	if err != nil {
		return err
	}
	return errors.Join(c.files.Put(key, size, content), content.Close())
}

func (c *controller) neededFiles() []events.FileKey {
	return report.NeededFiles(c.replica.View(), transport.Wall(program.CautiousNow()))
}

// missingFiles leaves out those that no controller had when it last asked.
func (c *controller) missingFiles() []events.FileKey {
	return slices.DeleteFunc(c.neededFiles(), func(key events.FileKey) bool {
		_, lost := c.lostFiles.Load(key)
		return lost || c.files.Has(key)
	})
}

func (c *controller) fetchMissing(ctx context.Context) (failure error) {
	for _, key := range c.missingFiles() {
		if err := c.fetchFile(ctx, c.route().Controllers, key); errors.Is(err, events.NotFound) {
			c.lostFiles.Store(key, true)
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// keepFiles copies the files that this controller has missed, and deletes those that no job needs.
func (c *controller) keepFiles(ctx context.Context) {
	for copies, sweeps := time.Tick(copyInterval), time.Tick(sweepInterval); ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-copies:
			if c.checkReady() == nil {
				err = c.fetchMissing(ctx)
			}
		case <-sweeps:
			if c.lostFiles.Clear(); c.checkReady() == nil {
				err = c.files.Sweep(c.neededFiles(), program.CautiousNow().Add(-uploadGrace))
			}
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("keeping shipped files", "error", err)
		}
	}
}

// serveBackup sends a state that has everything committed before the request.
func (c *controller) serveBackup(r request) error {
	taken := transport.Wall(time.Now())
	if err := c.catchUp(r.Context()); err != nil {
		return err
	}
	view := c.replica.View()
	if err := cmp.Or(view.Trust(r.caller), c.fetchMissing(r.Context())); err != nil {
		return err
	}
	files := slices.DeleteFunc(report.NeededFiles(view, taken), func(key events.FileKey) bool { return !c.files.Has(key) })
	slog.Info("sending a backup", "to", r.caller, "index", view.Index)
	contents := backup.Contents{Taken: taken, Authority: *c.conn.Credential(), State: view, Files: files}
	if r.URL.Query().Has("history") {
		if err := c.history.Sync(r.Context()); err != nil {
			return err
		}
		contents.History = os.DirFS(filepath.Join(c.dir, "history"))
	}
	if err := backup.Write(r.response, contents, func(key events.FileKey) (io.ReadCloser, error) { return c.files.Read(key) }); err != nil {
		slog.Warn("a backup was cut short", "error", err)
		panic(http.ErrAbortHandler) // too late for a status
	}
	return nil
}
