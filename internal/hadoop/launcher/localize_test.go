package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	asFile    = pb.LocalResourceType_FILE
	asArchive = pb.LocalResourceType_ARCHIVE
	asPattern = pb.LocalResourceType_PATTERN
)

func TestTypesOfResource(t *testing.T) {
	n := newNode(t)
	script, jar := n.write("run.sh", []byte("echo ran")), n.write("job.jar", zipOf("/=", "lib/a=first", "Main.class=", "lib/a=last"))
	partial := resource("job.jar", asPattern, jar)
	partial.Value.Pattern = new("(?:classes/|lib/).*")
	n.expect(shell("dir/go; basename $(readlink dir/go)", resource("dir/go", asFile, script)), "ran\nrun.sh\n")
	n.expect(shell("find job.jar/ -type f | sort; cat job.jar/lib/a", partial), "job.jar/job.jar\njob.jar/lib/a\nlast")
	n.expect(shell("test -f x && echo packed", resource("x", asFile, jar)), "packed\n")
	n.expect(shell("env/bin/run", resource("env", asArchive, n.write("ENV.ZIP", zipOf("bin/run=echo ran")))), "ran\n")
	n.expect(shell("./x", resource("x", asArchive, script)), "ran\n")
	n.expect(shell("x/run.sh", resource("x", asFile, filepath.Dir(script))), "ran\n")
	n.expect(shell("./run.sh", resource("libjars/*", asFile, filepath.Dir(script))), "ran\n")
}

func TestBadResources(t *testing.T) {
	n := newNode(t)
	file := n.write("file", nil)
	changed := func(change func(*pb.LocalResource)) *pb.NamedLocalResource {
		r := resource("x", asPattern, n.write("a.jar", zipOf()))
		change(r.Value)
		return r
	}
	check(syscall.Mkfifo(file+".pipe", 0o600))
	for reason, r := range map[string]*pb.NamedLocalResource{
		`the scheme "s3a"`:        changed(func(r *pb.LocalResource) { r.Url.Scheme = new("s3a") }),
		"has changed since":       changed(func(r *pb.LocalResource) { *r.Timestamp += 2000 }),
		"no such file":            changed(func(r *pb.LocalResource) { *r.Url.File += ".gone" }),
		"must be absolute":        changed(func(r *pb.LocalResource) { r.Url = nil }),
		`pattern "(?=x)"`:         changed(func(r *pb.LocalResource) { r.Pattern = new("(?=x)") }),
		"device, pipe or socket":  resource("x", asFile, file+".pipe"),
		"climbs out":              resource("x", asArchive, n.write("a.zip", zipOf("../out=x"))),
		"cannot be read as a tar": resource("x", asArchive, n.write("a.tgz", []byte("plain"))),
	} {
		n.expectFailure(shell("true", r), reason)
	}
	if left := must(os.ReadDir(n.spec.CacheDir)); len(left) > 0 {
		t.Errorf("failures left %v in the cache", left)
	}
	for _, name := range []string{"", "../x", "/x", "a/../../x"} {
		n.expectFailure(shell("true", resource(name, asFile, file)), "inside the working directory")
	}
	n.expectFailure(shell("true", resource("dir", asFile, t.TempDir()), resource("dir/x", asFile, file)), `cannot link the local resource "dir/x"`)
}

func TestContainersShareOneCopy(t *testing.T) {
	n := newNode(t)
	source := n.write("libs.zip", zipOf("a.jar=a"))
	launch := shell("ls -i libs/a.jar", resource("libs", asArchive, source))
	outcomes := make([]outcome, 6)
	var running sync.WaitGroup
	for i := range outcomes {
		running.Go(func() { outcomes[i] = n.run(launch) })
	}
	running.Wait()
	check(os.Remove(source))
	if outcomes = slices.Compact(append(outcomes, n.run(launch))); len(outcomes) != 1 || outcomes[0].code != 0 {
		t.Errorf("got %+v", outcomes)
	}
}

func TestAnApplicationsOwnResourcesAreInItsDirectory(t *testing.T) {
	n := newNode(t)
	own := resource("job.xml", asFile, n.write("job.xml", nil))
	own.Value.Visibility = pb.Visibility_APPLICATION.Enum()
	n.expect(shell("readlink job.xml | grep -c ^$LOCAL_DIRS/", own), "1\n")
}

func TestNameNodes(t *testing.T) {
	conf := hadoopconf.HadoopConf{
		"fs.defaultFS": "hdfs://main:1", "dfs.nameservices": "ha", "dfs.ha.namenodes.ha": "a,b",
		"dfs.namenode.rpc-address.ha.a": "a:1", "dfs.namenode.rpc-address.ha.b": "b:1",
	}
	for url, want := range map[*pb.Url][]string{
		{}:                                      {"main:1"},
		{Host: new("ha"), Port: new(int32(-1))}: {"a:1", "b:1"},
		{Host: new("nn"), Port: new(int32(-1))}: {"nn:8020"},
		{Host: new("nn"), Port: new(int32(9))}:  {"nn:9"},
	} {
		if got := nameNodes(conf, url); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", url, got, want)
		}
	}
}
