// Package mapreduce lets a stock MapReduce job name profiles.
//
// Its master must ask for a task's size itself, so the client's configuration
// lists the profiles, and makes each size a variable that the profile's name
// selects. It also has the client send what those variables came to, in the
// master's environment. The controller checks that against the real profiles
// before it accepts the job, and does the rest.
package mapreduce

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/resources"
)

// Type is the type of a MapReduce application.
const Type = "MAPREDUCE"

// NoHistoryHost is what a master is told where there is no history server.
const NoHistoryHost = "localhost"

const (
	noProfile = "-"
	// unset marks a number that the user did not give. Hadoop allows only digits there.
	unset = "00"

	taskOptions = "mapred.child.java.opts" // for maps and reduces that have none of their own

	envPrefix   = "WEFT_MR_"
	envProperty = "yarn.app.mapreduce.am.admin.user.env." + envPrefix
)

// role is the maps, the reduces or the master, with the properties that size it.
type role struct {
	name                      string
	memory, cores, options    string
	exactMemory, exactCores   string // newer properties, which win
	stockMemory, stockOptions string
}

var (
	tasks  = []role{taskRole("map"), taskRole("reduce")}
	master = role{
		name: "master", memory: "yarn.app.mapreduce.am.resource.mb", cores: "yarn.app.mapreduce.am.resource.cpu-vcores", options: "yarn.app.mapreduce.am.command-opts",
		exactMemory: "yarn.app.mapreduce.am.resource.memory-mb", exactCores: "yarn.app.mapreduce.am.resource.vcores", stockMemory: "1536", stockOptions: "-Xmx1024m",
	}
)

func taskRole(name string) role {
	prefix := "mapreduce." + name
	return role{
		name: name, memory: prefix + ".memory.mb", cores: prefix + ".cpu.vcores", options: prefix + ".java.opts",
		exactMemory: prefix + ".resource.memory-mb", exactCores: prefix + ".resource.vcores",
	}
}

// sizeOf gives a profile's memory and cores as MapReduce counts them. What it leaves out is empty.
func sizeOf(size resources.Named) (memory, cores string) {
	for _, q := range size {
		switch yarn.TypeName(q.Name) {
		case yarn.Memory:
			memory = fmt.Sprint(yarn.Whole(q))
		case yarn.Cores:
			cores = fmt.Sprint(yarn.Whole(q))
		}
	}
	return memory, cores
}

// Properties returns what a client's mapred-site.xml needs. site has that file's
// own, which stand for whatever no profile gives.
func Properties(profiles map[string]resources.Named, site map[string]string) (map[string]string, error) {
	for _, r := range append(tasks, master) {
		for exact, plain := range map[string]string{r.exactMemory: r.memory, r.exactCores: r.cores} {
			if site[exact] != "" && len(profiles) > 0 {
				return nil, fmt.Errorf("%s would override every profile; set %s in its place", exact, plain)
			}
		}
	}
	p := map[string]string{}
	variable := func(name string) string { return "${" + name + "}" }
	send := func(r role, what, property string) { p[envProperty+r.name+"_"+what] = variable(property) }
	for _, r := range append(tasks, master) {
		chosen := "weft." + r.name + ".profile"
		p[chosen] = cmp.Or(site[chosen], noProfile)
		send(r, "profile", chosen)
		send(r, "memory", r.memory)
		send(r, "cores", r.cores)
		send(r, "exact_memory", r.exactMemory)
		send(r, "exact_cores", r.exactCores)
		send(r, "options", r.options)
	}
	p[envProperty+"task_options"] = variable(taskOptions)

	// The controller sizes the master, and needs only to know what was not set by hand.
	p[master.memory], p[master.cores] = unset+cmp.Or(site[master.memory], master.stockMemory), unset+cmp.Or(site[master.cores], "1")
	p[master.options] = cmp.Or(site[master.options], master.stockOptions) + " " + unsetOptions

	for _, r := range tasks {
		entry := func(profile, what string) string { return "weft." + r.name + ".profiles." + profile + "." + what }
		chosen := variable("weft." + r.name + ".profile")
		p[r.memory], p[r.cores] = variable(entry(chosen, "mb")), variable(entry(chosen, "vcores"))
		send(r, "copy", "weft.profiles."+chosen)
		_, siteHeap := heapOf(cmp.Or(site[r.options], site[taskOptions]))
		if siteHeap {
			p[r.options] = variable(entry(chosen, "options"))
		}
		add := func(profile string, size resources.Named) {
			memory, cores := sizeOf(size)
			if siteHeap && memory != "" { // the site's heap goes with the site's size
				p[entry(profile, "options")] = heapOption.ReplaceAllString(cmp.Or(site[r.options], site[taskOptions]), "") + " " + unsetOptions
			} else if siteHeap {
				p[entry(profile, "options")] = cmp.Or(site[r.options], variable(taskOptions))
			}
			// With -1, MapReduce sizes a task by its heap.
			p[entry(profile, "mb")], p[entry(profile, "vcores")] = cmp.Or(memory, site[r.memory], "-1"), unset+cmp.Or(cores, site[r.cores], "1")
			p["weft.profiles."+profile] = summary(size)
		}
		for name, size := range profiles {
			add(name, size)
		}
		add(noProfile, nil)
	}
	return p, nil
}

// summary is the part of a profile that a client has a copy of.
func summary(size resources.Named) string {
	memory, cores := sizeOf(size)
	return fmt.Sprintf("%s MB and %s cores", cmp.Or(memory, "default"), cmp.Or(cores, "default"))
}
