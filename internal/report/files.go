package report

import (
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// keptForRerun is how long the files of a job that did not succeed are kept.
const keptForRerun = 7 * 24 * time.Hour

// NeededFiles lists the files that a container may yet ask for, each once.
func NeededFiles(view *state.State, now events.WallTime) (keys []events.FileKey) {
	seen := map[events.FileKey]bool{}
	for _, app := range view.Apps.All() {
		if app.Retired != 0 && (app.State == events.AppSucceeded || now.Time().Sub(app.Finished.Time()) > keptForRerun) {
			continue
		}
		for _, file := range app.Job.Files {
			if key := (events.FileKey{User: app.User, Hash: file.Hash}); !seen[key] {
				seen[key], keys = true, append(keys, key)
			}
		}
	}
	return keys
}
