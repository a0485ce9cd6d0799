// Package faultclock builds Weft's daemons with a wall clock that a test can
// move, one process at a time. It patches package time, so TLS and every library
// see the jump too. The monotonic clock is left alone, as in a real jump.
package faultclock

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// shiftFile, in a process's working directory, holds the seconds by which its clock is ahead.
const shiftFile = "clock-shift"

const (
	reading = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	mapping = `package time

import (
	"syscall"
	"unsafe"
)

var shift = func() *int64 {
	fd, err := syscall.Open("` + shiftFile + `", syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		panic(err)
	}
	defer syscall.Close(fd)
	if err := syscall.Ftruncate(fd, 8); err != nil {
		panic(err)
	}
	page, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	return (*int64)(unsafe.Pointer(&page[0]))
}()
`
)

// Build puts controller and nodeagent in the directory bin. The first build
// compiles nearly everything again; Go's cache keeps the result.
func Build(bin string) error {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	source := filepath.Join(string(bytes.TrimSpace(root)), "src", "time")
	original, err := os.ReadFile(filepath.Join(source, "time.go"))
	if err != nil {
		return err
	}
	if bytes.Count(original, []byte(reading)) != 1 {
		return errors.New("time.Now has changed, and the patch no longer fits")
	}
	replace := map[string]string{}
	for name, text := range map[string][]byte{
		"time.go":  bytes.Replace(original, []byte(reading), []byte(reading+"\tsec += *shift\n"), 1),
		"shift.go": []byte(mapping),
	} {
		replace[filepath.Join(source, name)] = filepath.Join(bin, name)
		err = errors.Join(err, os.WriteFile(filepath.Join(bin, name), text, 0o600))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always marshal
	if err := errors.Join(err, os.WriteFile(filepath.Join(bin, "overlay.json"), overlay, 0o600)); err != nil {
		return err
	}
	const commands = "github.com/weft/weft/cmd/"
	build := exec.Command("go", "build", "-overlay", filepath.Join(bin, "overlay.json"), "-o", bin, commands+"controller", commands+"nodeagent")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// Shift sets how far from the true time the clock is, for the processes whose
// working directory is dir. It takes effect at once, and outlasts a restart.
func Shift(dir string, ahead time.Duration) error {
	file, err := os.OpenFile(filepath.Join(dir, shiftFile), os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("no program from Build has run there: %w", err)
	}
	return errors.Join(binary.Write(file, binary.NativeEndian, int64(ahead/time.Second)), file.Close())
}
