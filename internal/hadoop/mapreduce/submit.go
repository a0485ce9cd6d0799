package mapreduce

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

const (
	// unsetOptions ends the master's Java options unless the user has replaced them.
	unsetOptions = "-Dweft.default.options"
	heapPercent  = 80 // of a container, as MapReduce gives its tasks
)

// sent is what a client has said of one role. A variable that it could not fill in is left out.
type sent map[string]string

// ApplyProfiles takes out of a master's launch context what Properties had the
// client put there. It sizes the master, and notes in settings what Complete needs.
func ApplyProfiles(config *state.Config, context *pb.LaunchContext, request *events.Request, settings map[string]string) error {
	said := map[string]sent{"map": {}, "reduce": {}, "master": {}, "task": {}}
	context.Environment = slices.DeleteFunc(context.Environment, func(variable *pb.Pair) bool {
		rest, ours := strings.CutPrefix(variable.GetKey(), envPrefix)
		if name, what, _ := strings.Cut(rest, "_"); ours && said[name] != nil && !strings.HasPrefix(variable.GetValue(), "${") {
			said[name][what] = strings.TrimSpace(variable.GetValue())
		}
		return ours
	})
	for _, r := range append(tasks, master) {
		own := said[r.name]
		name := cmp.Or(own["profile"], noProfile)
		if name == noProfile {
			continue
		}
		profile := config.Profile(name)
		if profile == nil {
			return fmt.Errorf("weft.%s.profile: there is no profile %.64q; this cluster has %s", r.name, name, profileNames(config))
		}
		size := config.Catalog.Name(profile.Size.Amounts)
		var err error
		if r == master {
			request.Profile = name
			err = own.sizeMaster(size, context, request)
		} else {
			own["options"] = cmp.Or(own["options"], said["task"]["options"])
			err = own.checkTasks(r, size, settings)
		}
		if err != nil {
			return fmt.Errorf("weft.%s.profile is %s, but %w", r.name, name, err)
		}
	}
	return nil
}

func profileNames(config *state.Config) string {
	var names []string
	for _, profile := range config.Profiles {
		names = append(names, profile.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// byHand reports whether the user has set "memory" or "cores".
func (s sent) byHand(what string) bool {
	return s["exact_"+what] != "" || !strings.HasPrefix(s[what], unset)
}

func (s sent) checkTasks(r role, size resources.Named, settings map[string]string) error {
	if now := summary(size); s["copy"] != now {
		return fmt.Errorf(`that is now %s, and this client's configuration has %s; run "weft hadoop config" again, and mind the letter case`, now, cmp.Or(s["copy"], "no such profile"))
	}
	for _, q := range size {
		if name := yarn.TypeName(q.Name); name != yarn.Memory && (name != yarn.Cores || !s.byHand("cores")) {
			settings[r.name+"/"+q.Name] = q.Unit.Format(q.Amount)
		}
	}
	memory, _ := strconv.ParseInt(cmp.Or(s["exact_memory"], s["memory"]), 10, 64) // MapReduce judges any other
	return checkHeap(r.options, s["options"], memory)
}

func (s sent) sizeMaster(size resources.Named, context *pb.LaunchContext, request *events.Request) error {
	memory, cores := sizeOf(size)
	if !s.byHand("cores") && cores != "" {
		delete(request.Resources, "cpu")
	}
	if !s.byHand("memory") && memory != "" {
		delete(request.Resources, "memory")
	} else {
		memory = strings.TrimSuffix(request.Resources["memory"], "Mi")
	}
	megabytes, _ := strconv.ParseInt(memory, 10, 64) // both ways give a number
	if _, hasHeap := heapOf(s["options"]); hasHeap && !strings.HasSuffix(s["options"], unsetOptions) {
		return checkHeap(master.options, s["options"], megabytes)
	}
	// Java takes the last of several, and the options come just before the main class.
	const mainClass = " org.apache.hadoop.mapreduce.v2.app.MRAppMaster"
	for i, word := range context.Command {
		context.Command[i] = strings.Replace(heapOption.ReplaceAllString(word, ""), mainClass, fmt.Sprintf(" -Xmx%dm%s", megabytes*heapPercent/100, mainClass), 1)
	}
	return nil
}

var heapOption = regexp.MustCompile(`(?:-Xmx|-XX:MaxHeapSize=)(\d{1,18})([kKmMgGtT]?)`)

// heapOf returns the heap that some Java options set, in MB.
func heapOf(options string) (megabytes float64, found bool) {
	for _, option := range heapOption.FindAllStringSubmatch(options, -1) {
		number, _ := strconv.ParseFloat(option[1], 64) // it is all digits
		megabytes, found = number*map[string]float64{"": 1.0 / (1 << 20), "k": 1.0 / 1024, "m": 1, "g": 1024, "t": 1 << 20}[strings.ToLower(option[2])], true
	}
	return megabytes, found
}

func checkHeap(property, options string, memory int64) error {
	if heap, _ := heapOf(options); memory > 0 && heap > float64(memory) {
		return fmt.Errorf("%s sets a heap of %.0f MB (%s), which is larger than its container of %d MB; leave out -Xmx, or choose a larger size", property, heap, options, memory)
	}
	return nil
}

// The priorities at which MapReduce's master asks: first tries of maps, later ones, and reduces.
var roleAt = map[int32]string{20: "map", 5: "map", 10: "reduce"}

// Complete adds to a master's ask the parts of its profile that MapReduce cannot
// express: other types, and fractions of a core.
func Complete(amounts resources.Amounts, priority int32, settings map[string]string) {
	for key, amount := range settings {
		if name, found := strings.CutPrefix(key, roleAt[priority]+"/"); found && amounts != nil && (amounts[name] == "" || name == "cpu") {
			amounts[name] = amount
		}
	}
}
