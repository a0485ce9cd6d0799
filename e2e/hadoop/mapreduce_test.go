//go:build hadoop

package hadoop

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
)

const (
	mapCount, reduceCount = 3, 2

	// Such a JVM waits for a file to be deleted, which never is.
	pausedMaps = "-Dmapreduce.map.java.opts=-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup"
)

func TestWordCountOnLocalFilesWithProfiles(t *testing.T) {
	t.Parallel()
	c, dir := startForMapReduce(t, "file:///"), t.TempDir()
	job := c.wordCount(dir, "-Dweft.map.profile=tiny", "-Dweft.reduce.profile=big", "-Dweft.master.profile=lead")
	app := c.missTheEnd(job, events.AppSucceeded, func() {})
	job.succeeds()
	expectCounts(t, dir+"/out")
	if logs := c.output(c.containers(app)[0].ID); strings.Contains(logs, "threw an Exception") {
		t.Error("one of the master's threads died")
	}
	c.expectSizes(app, map[string]string{"master": "cpu=1,memory=1.25Gi", "map": "cpu=1,memory=512Mi", "reduce": "cpu=2,memory=2.5Gi,licence=1"})
}

func TestWordCountOnHDFSWithPrivacyAndHandSetSizes(t *testing.T) {
	t.Parallel()
	c, dir := startForMapReduce(t, realHDFS(t), "--privacy"), t.TempDir()
	const shell = "org.apache.hadoop.fs.FsShell"
	java(t, c.conf, shell, "-put", writeWords(dir), "/in").succeeds()
	// 1024 MB and 1 core are also MapReduce's defaults, so only being set by hand can keep them.
	c.example("wordcount",
		"-Dweft.map.profile=tiny", "-Dmapreduce.map.memory.mb=1024",
		"-Dweft.reduce.profile=big", "-Dmapreduce.reduce.cpu.vcores=1",
		"-Dweft.master.profile=lead", "-Dyarn.app.mapreduce.am.resource.mb=1024",
		"/in", "/out").succeeds()
	app := c.expectEnd(events.AppSucceeded)
	java(t, c.conf, shell, "-get", "/out", dir+"/out").succeeds()
	expectCounts(t, dir+"/out")
	c.expectSizes(app.ID, map[string]string{"master": "cpu=1,memory=1Gi", "map": "cpu=1,memory=1Gi", "reduce": "cpu=1,memory=2.5Gi,licence=1"})
}

func TestAKilledJobExitsNonZero(t *testing.T) {
	t.Parallel()
	c := startForMapReduce(t, "file:///")
	job := c.wordCount(t.TempDir(), pausedMaps)
	c.missTheEnd(job, events.AppKilled, func() {
		// This asks the master, which then unregisters as if all were well.
		id := strings.Replace(c.awaitMaps(job).ID, "application", "job", 1)
		java(t, c.conf, "org.apache.hadoop.mapred.JobClient", "-kill", id).succeeds()
	})
	job.fails(`failed with state KILLED`)
}

func TestAFailedJobExitsNonZero(t *testing.T) {
	t.Parallel()
	c := startForMapReduce(t, "file:///")
	job := c.wordCount(t.TempDir(), "-Dmapreduce.map.java.opts=-XX:+NoSuchOption", "-Dmapreduce.map.maxattempts=1")
	c.missTheEnd(job, events.AppFailed, func() {})
	job.fails(`failed with state FAILED`)
}

func TestBadSizesAreRefusedAtSubmission(t *testing.T) {
	t.Parallel()
	c := startForMapReduce(t, "file:///")
	c.wordCount(t.TempDir(), "-Dweft.reduce.profile=bgi").fails(`Exception.*profile "bgi"`)
	c.wordCount(t.TempDir(), "-Dweft.map.profile=tiny", "-Dmapreduce.map.java.opts=-Xmx900m").fails(`Exception.*-Xmx900m.*512`)

	changed := filepath.Join(t.TempDir(), "cluster.yaml")
	write(changed, strings.Replace(read("testdata/jobs.yaml"), "512Mi", "768Mi", 1))
	c.weft("config", "apply", changed).succeeds()
	c.wordCount(t.TempDir(), "-Dweft.map.profile=tiny").fails(`Exception.*profile is tiny.*768 MB.*weft hadoop config`)
	c.expectNoApps()
}

// startForMapReduce starts a cluster whose client has the settings that a site would have of its own.
func startForMapReduce(t *testing.T, fileSystem string, flags ...string) *cluster {
	c, conf := start(t, "testdata/jobs.yaml", twoNodes), t.TempDir()
	const options = quickJVM + " -XX:+PrintCommandLineFlags"
	settings{"fs.defaultFS": fileSystem}.write(conf + "/core-site.xml")
	settings{
		"mapreduce.application.classpath":          jars + "/*",
		"mapreduce.job.reduces":                    reduceCount,
		"mapreduce.admin.map.child.java.opts":      options,
		"mapreduce.admin.reduce.child.java.opts":   options,
		"mapreduce.client.completion.pollinterval": 200,
		"yarn.app.mapreduce.am.admin-command-opts": options,
		"yarn.app.mapreduce.am.staging-dir":        t.TempDir(),
		// A slow machine must not add attempts, nor cut a master's own ending short.
		"mapreduce.map.speculative":                  false,
		"mapreduce.reduce.speculative":               false,
		"yarn.app.mapreduce.am.hard-kill-timeout-ms": stuck.Milliseconds(),
	}.write(conf + "/mapred-site.xml")
	c.configure(conf, flags...)
	return c
}

func (c *cluster) example(args ...string) *process {
	jar := must(filepath.Glob(jars + "/hadoop-mapreduce-examples-*.jar"))
	return java(c.t, c.conf, "org.apache.hadoop.util.RunJar", append(jar, args...)...)
}

// wordCount counts local files, from dir/in to dir/out.
func (c *cluster) wordCount(dir string, options ...string) *process {
	return c.example(slices.Concat([]string{"wordcount"}, options, []string{writeWords(dir), dir + "/out"})...)
}

const words = 100

// writeWords writes a file for each map, each of which has word N, N times.
func writeWords(dir string) string {
	var text strings.Builder
	for n := 1; n <= words; n++ {
		fmt.Fprintln(&text, strings.Repeat(fmt.Sprint("word", n, " "), n))
	}
	for i := range mapCount {
		write(fmt.Sprint(dir, "/in/", i), text.String())
	}
	return dir + "/in"
}

func expectCounts(t *testing.T, dir string) {
	t.Helper()
	var got, want []string
	for i := range reduceCount {
		got = slices.AppendSeq(got, strings.Lines(read(fmt.Sprintf("%s/part-r-%05d", dir, i))))
	}
	for n := 1; n <= words; n++ {
		want = append(want, fmt.Sprintf("word%d\t%d\n", n, n*mapCount))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the counts are %q", got)
	}
}

// awaitMaps waits until a map is running, and with it the master.
func (c *cluster) awaitMaps(job *process) report {
	c.t.Helper()
	job.await("a map ran", func() bool {
		live := must(c.Weft.Containers(c.ctx, client.ContainerFilter{}))
		return len(slices.DeleteFunc(live, func(info client.ContainerInfo) bool { return info.State != events.Running })) > 1
	})
	return c.lastReport()
}

// missTheEnd suspends a client until its master is gone. With no history server,
// it then has only the application's state to take its exit code from.
func (c *cluster) missTheEnd(job *process, want events.AppState, meanwhile func()) client.AppID {
	c.t.Helper()
	job.awaitOutput("Running job")
	check(job.command.Process.Signal(syscall.SIGSTOP))
	meanwhile()
	app := c.expectEnd(want)
	check(job.command.Process.Signal(syscall.SIGCONT))
	return app.ID
}

var (
	heapFlag = regexp.MustCompile(`-XX:MaxHeapSize=(\d+)`)
	roles    = map[string]string{"master": "Created MRAppMaster", "map": "MapTask: Processing split", "reduce": "ReduceTask: Using ShuffleConsumerPlugin"}
)

// expectSizes checks each container by what its JVM says that it is, and that its heap is four fifths of it.
func (c *cluster) expectSizes(app client.AppID, sizes map[string]string) {
	c.t.Helper()
	counts := map[string]int{}
	for _, container := range c.containers(app) {
		output := c.output(container.ID)
		for role, sign := range roles {
			if !strings.Contains(output, sign) {
				continue
			}
			counts[role]++
			if container.Resources.String() != sizes[role] {
				c.t.Errorf("a %s has %s, not %s", role, container.Resources, sizes[role])
			}
			heap := must(strconv.ParseFloat(heapFlag.FindStringSubmatch(output)[1], 64))
			if share := heap / float64(container.Resources.Get("memory")); share < 0.79 || share > 0.81 {
				c.t.Errorf("a %s with %s has a heap of %.0f MiB", role, container.Resources, heap/(1<<20))
			}
		}
	}
	if want := (map[string]int{"master": 1, "map": mapCount, "reduce": reduceCount}); !maps.Equal(counts, want) {
		c.t.Errorf("the JVMs were %v, not %v", counts, want)
	}
}

func (c *cluster) expectNoApps() {
	c.t.Helper()
	if apps := must(c.Weft.Apps(c.ctx, true)); len(apps) > 0 {
		c.t.Errorf("the cluster took %+v", apps)
	}
}
