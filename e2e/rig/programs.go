package rig

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
)

// Racing reports whether this program has the race detector.
func Racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Build puts some of the module's programs in bin, with the race detector if the caller has it.
func Build(bin string, packages ...string) error {
	build := exec.Command("go", "build", "-o", bin)
	if Racing() {
		build.Args = append(build.Args, "-race")
		if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
			return err
		}
	}
	for _, name := range packages {
		build.Args = append(build.Args, "github.com/weft/weft/"+name)
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, output)
	}
	return nil
}

// CheckLog quotes a program's log from where it raced, crashed or diverged, if it did.
func CheckLog(text string) error {
	for _, sign := range []string{"DATA RACE", "panic", "the FSM refused", "cannot be trusted"} {
		if at := strings.Index(text, sign); at >= 0 {
			return fmt.Errorf("%.4000s", text[at:])
		}
	}
	return nil
}

var lastAddress atomic.Int32

// NewAddress returns a loopback address that nothing else uses.
func NewAddress() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()>>8%250, os.Getpid()%256, lastAddress.Add(1))
}
