// Package importer turns YARN's configuration into a cluster file, and accounts
// for every setting.
//
// All files are first read into one table of settings. Each step then takes the
// settings that it understands and records what they became; what no step took
// is reported as ignored.
package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/fsm"
	"github.com/weft/weft/internal/hadoop/conf"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

type importer struct {
	*settings
	dir     string
	files   []string // that were found
	config  events.Config
	types   map[string]resourceType // by Weft's name
	cluster amounts                 // empty if its size was not given
	root    *queue
	queues  []*queue // all but the root, parents first
}

// Import reads the YARN configuration in a directory. The cluster's size, which
// may be nil, turns percentages into amounts. The result has been applied to an
// empty cluster.
func Import(dir string, clusterSize resources.Amounts) (events.Config, []*Setting, error) {
	im := &importer{settings: newSettings(), dir: dir, root: newRoot()}
	im.config.Labels, im.config.Groups = events.Map[events.LabelConfig]{}, events.Map[[]string]{}
	if err := im.convert(clusterSize); err != nil {
		return events.Config{}, nil, err
	}
	if err := applyToEmptyCluster(im.config); err != nil {
		return events.Config{}, nil, fmt.Errorf("%s: Weft would refuse the result: %w", strings.Join(im.files, ", "), err)
	}
	return im.config, im.report(dir), nil
}

func (im *importer) convert(clusterSize resources.Amounts) error {
	if err := im.loadProperties(); err != nil {
		return err
	}
	scheduler := im.namedScheduler()
	allocations := im.loadAllocations(scheduler)
	scheduler = im.settleScheduler(scheduler, allocations != nil)
	im.importTypes(scheduler)
	im.setClusterSize(clusterSize)
	im.importProfiles()
	im.importPreemption(scheduler)
	switch scheduler {
	case capacityScheduler:
		im.importCapacityScheduler()
	case fairScheduler:
		im.importFairScheduler(allocations)
	case fifoScheduler:
		im.addQueue(im.root, events.DefaultQueue, nil).config.Order = events.FIFOOrder
	}
	im.importAccess()
	im.importSite()
	im.writeQueues()
	if im.err == nil && len(im.files) == 0 {
		return fmt.Errorf("%s has none of yarn-site.xml, capacity-scheduler.xml, fair-scheduler.xml, resource-types.xml and resource-profiles.json", im.dir)
	}
	return im.err
}

// loadProperties reads the files in the order in which YARN lets them override each other.
func (im *importer) loadProperties() error {
	if _, err := os.ReadDir(im.dir); err != nil {
		return err
	}
	var core conf.Config
	if path := filepath.Join(im.dir, "core-site.xml"); exists(path) {
		if err := core.Load(path); err != nil {
			return err
		}
	}
	for _, p := range core.Properties {
		if strings.HasPrefix(p.Name, "net.topology.") {
			im.properties.Add(p)
		}
	}
	for _, name := range []string{"yarn-site.xml", "resource-types.xml", "capacity-scheduler.xml"} {
		if path := im.find(nil, name); path != "" {
			if err := im.properties.Load(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the file that a setting names, which must exist, or else the usual one, if that does.
func (im *importer) find(named *Setting, usual string) string {
	candidates := []string{filepath.Join(im.dir, usual)}
	if named != nil {
		path, err := conf.LocalPath(named.text())
		if err != nil {
			im.refuse(named, "%v", err)
			return ""
		}
		candidates = []string{filepath.Join(im.dir, path)}
		if filepath.IsAbs(path) { // the directory may be a copy from another machine
			candidates = []string{filepath.Join(im.dir, filepath.Base(path)), path}
		}
	}
	for _, path := range candidates {
		if exists(path) {
			named.keep("read %s", path)
			im.files = append(im.files, path)
			return path
		}
	}
	if named != nil {
		im.refuse(named, "there is no file %s", strings.Join(candidates, " or "))
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path) // so that a broken link is an error later, and not an absence
	return !errors.Is(err, fs.ErrNotExist)
}

func applyToEmptyCluster(config events.Config) error {
	event := events.Event{From: events.Identity{Role: events.RoleAdmin, Name: "import"}, What: events.Tagged{Body: &events.Configure{Config: config}}}
	if size := len(event.Encode()); size > events.MaxCallBytes {
		return fmt.Errorf("it is %d bytes; the limit is %d", size, events.MaxCallBytes)
	}
	_, err := fsm.Begin(state.New(), events.Stamp{}).Apply(event)
	return err
}
