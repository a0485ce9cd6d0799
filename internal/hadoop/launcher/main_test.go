package launcher

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/program"
)

// TestMain lets the test binary stand in for the agent's.
func TestMain(m *testing.M) {
	if os.Getenv("WEFT_CONTAINER") == "test" {
		program.Main(Command())
	}
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// node has the directories that an agent gives to the containers of one application.
type node struct {
	t    *testing.T
	spec Spec
	env  []string
}

func newNode(t *testing.T) *node {
	return &node{
		t: t, env: []string{"WEFT_CONTAINER=test", "PATH=" + os.Getenv("PATH")},
		spec: Spec{Version: SpecVersion, User: "ann", AppDir: t.TempDir(), CacheDir: t.TempDir(), CacheSize: 1 << 30},
	}
}

// outcome is what became of a container.
type outcome struct {
	stdout, stderr string
	code           int
}

// run leaves the container's directories until the test ends, as if it were still running.
func (n *node) run(launch *pb.LaunchContext) outcome {
	spec, private := n.spec, n.t.TempDir()
	spec.Context, spec.Container = must(proto.Marshal(launch)), "container_"+filepath.Base(private)
	path := filepath.Join(private, "spec")
	check(os.WriteFile(path, must(json.Marshal(spec)), 0o600))
	var stdout, stderr strings.Builder
	command := exec.CommandContext(n.t.Context(), must(os.Executable()), path)
	command.Dir, command.Env, command.Stdout, command.Stderr = n.t.TempDir(), n.env, &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (n *node) expect(launch *pb.LaunchContext, stdout string) {
	n.t.Helper()
	if got := n.run(launch); got != (outcome{stdout: stdout}) {
		n.t.Errorf("got %+v, want the output %q", got, stdout)
	}
}

func (n *node) expectFailure(launch *pb.LaunchContext, reason string) {
	n.t.Helper()
	if got := n.run(launch); got.code != exitCannotRun || !strings.Contains(got.stderr, reason) {
		n.t.Errorf("got %+v, want a failure that says %q", got, reason)
	}
}

func shell(command string, resources ...*pb.NamedLocalResource) *pb.LaunchContext {
	return &pb.LaunchContext{Command: []string{command}, LocalResources: resources}
}

func withEnv(launch *pb.LaunchContext, pairs ...string) *pb.LaunchContext {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		launch.Environment = append(launch.Environment, &pb.Pair{Key: &name, Value: &value})
	}
	return launch
}

func (n *node) write(name string, content []byte) string {
	path := filepath.Join(n.t.TempDir(), name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

func resource(link string, kind pb.LocalResourceType, path string) *pb.NamedLocalResource {
	return &pb.NamedLocalResource{Key: &link, Value: &pb.LocalResource{
		Url: &pb.Url{Scheme: new("file"), File: &path}, Type: &kind, Timestamp: new(must(os.Stat(path)).ModTime().UnixMilli()),
	}}
}

// zipOf takes members as name=content.
func zipOf(members ...string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, member := range members {
		name, content, _ := strings.Cut(member, "=")
		must(must(archive.Create(name)).Write([]byte(content)))
	}
	check(archive.Close())
	return data.Bytes()
}
