package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/client"
)

// Markers is a directory in which tasks record what they really did, so that
// checks need not take the cluster's word for it.
type Markers string

// Mark is one thing that a task did.
type Mark struct {
	What      string // "start" or "finish"
	App       client.AppID
	Index     int
	Container client.ContainerID
	PID       int
	Node      string
	Code      int // that a task which finishes exits with
}

// Gate is a shell command that waits until Open is called.
const Gate = `until [ -e "$MARKERS/open" ]; do sleep 0.05; done`

// Command runs a shell script between a start mark and a finish mark. The
// task then exits with $code, if the script sets that.
func (m Markers) Command(script string) client.Command {
	const mark = `mark() { echo "$1 $WEFT_APP $WEFT_INDEX $WEFT_CONTAINER $$ $WEFT_NODE $code" >> "$MARKERS/marks"; }`
	return client.Command{
		Argv: []string{"sh", "-c", mark + "\ncode=0\nmark start\n" + script + "\nmark finish\nexit $code"},
		Env:  map[string]string{"MARKERS": string(m)},
	}
}

// Open lets the tasks that wait at the Gate go on.
func (m Markers) Open() error { return os.WriteFile(filepath.Join(string(m), "open"), nil, 0o600) }

// Read returns the marks of one kind so far.
func (m Markers) Read(what string) ([]Mark, error) {
	marks, err := m.All()
	return slices.DeleteFunc(marks, func(mark Mark) bool { return mark.What != what }), err
}

// All returns the marks so far, in the order in which they were made.
func (m Markers) All() (marks []Mark, err error) {
	data, err := os.ReadFile(filepath.Join(string(m), "marks"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(data)) {
		var mark Mark
		if _, err := fmt.Sscan(line, &mark.What, &mark.App, &mark.Index, &mark.Container, &mark.PID, &mark.Node, &mark.Code); err != nil {
			return nil, fmt.Errorf("mark %q: %w", line, err)
		}
		marks = append(marks, mark)
	}
	return marks, nil
}

// OnceEach checks that exactly the given containers started and finished, once each.
func (m Markers) OnceEach(containers []client.ContainerInfo) error {
	for _, what := range []string{"start", "finish"} {
		marks, err := m.Read(what)
		if err != nil {
			return err
		}
		seen := map[Mark]int{}
		for _, mark := range marks {
			seen[Mark{App: mark.App, Index: mark.Index, Container: mark.Container}]++
		}
		for _, c := range containers {
			if times := seen[Mark{App: c.App, Index: c.Index, Container: c.ID}]; times != 1 {
				return fmt.Errorf("container %d left %d %s marks", c.ID, times, what)
			}
		}
		if len(marks) != len(containers) {
			return fmt.Errorf("%d containers left %d %s marks", len(containers), len(marks), what)
		}
	}
	return nil
}
