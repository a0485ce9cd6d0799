package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/fuzzcap"
)

const (
	lostCard = "Unable to determine the device handle for GPU1: 0000:3B:00.0: Unknown Error\n"
	noDriver = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
	shifted  = "its index cannot be trusted while card 1"
)

// fakeSMI makes a shell script the only nvidia-smi.
func fakeSMI(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func fakeOutput(t *testing.T, exitCode int, output string) {
	t.Setenv("OUTPUT", output)
	fakeSMI(t, fmt.Sprintf(`printf %%s "$OUTPUT"; exit %d`, exitCode))
}

// card is the line of a healthy card, but for pairs of a field and its value.
func card(index int, changes ...string) string {
	r := row{
		indexField: fmt.Sprint(index), uuidField: fmt.Sprint("GPU-", index), memoryField: "81559", stateField: "P0",
		eccField: "0", migField: "Disabled", resetField: "No", recoveryField: "None", nameField: "NVIDIA H100 80GB HBM3",
	}
	for pair := range slices.Chunk(changes, 2) {
		r[pair[0]] = pair[1]
	}
	var values []string
	for _, field := range allFields {
		values = append(values, r[field])
	}
	return strings.Join(values, ", ") + "\n"
}

func expectDevices(t *testing.T, want ...Device) {
	t.Helper()
	if got, err := Detect(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestDetect(t *testing.T) {
	fakeOutput(t, 0, `1, GPU-b, [N/A], P8, [N/A], [N/A], [Requested functionality has been deprecated], None, NVIDIA GB10
0, GPU-a, 24564, P8, [Not Supported], [N/A], No, [N/A], NVIDIA GeForce RTX 4090
`)
	expectDevices(t,
		Device{Index: 0, UUID: "GPU-a", Model: "RTX4090", Product: "NVIDIA GeForce RTX 4090", MemoryMiB: 24564},
		Device{Index: 1, UUID: "GPU-b", Model: "GB10", Product: "NVIDIA GB10"})
}

func TestOldDriverLacksFields(t *testing.T) {
	fakeSMI(t, `for field in mig.mode.current reset_status.reset_required gpu_recovery_action; do
		case $1 in *$field*) printf 'Field "%s" is not a valid field to query.\n\n' $field; exit 2; esac
	done
	[ "$*" = "--query-gpu=index,uuid,memory.total,pstate,ecc.errors.uncorrected.volatile.total,name --format=csv,noheader,nounits" ] &&
		echo "0, GPU-a, 32510, P0, 0, Tesla V100-SXM2-32GB"`)
	expectDevices(t, Device{UUID: "GPU-a", Model: "V100", Product: "Tesla V100-SXM2-32GB", MemoryMiB: 32510})
}

func TestNoDevices(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	expectDevices(t)
	fakeOutput(t, 6, "No devices were found\n")
	expectDevices(t)
}

func TestFailuresQuoteTheProgram(t *testing.T) {
	for output, exitCode := range map[string]int{
		noDriver:                           9,
		lostCard + "No devices were found": 6,
		`Field "uuid" is not a valid field to query.`:                2,
		`Field "gpu_recovery_action" is not a valid field to query.`: 2, // even when it is not asked for
		"nonsense": 0,
	} {
		fakeOutput(t, exitCode, output)
		if devices, err := Detect(t.Context()); devices != nil || err == nil || !strings.Contains(err.Error(), output[:8]) {
			t.Errorf("%q gave %v, %v", output, devices, err)
		}
	}
}

func TestHangingDriver(t *testing.T) {
	fakeSMI(t, "exec sleep 100")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Detect(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
	fakeOutput(t, 0, "")
	expectDevices(t)
}

func TestRecheck(t *testing.T) {
	middle := func(changes ...string) string { return card(0) + card(1, changes...) + card(2) }
	for name, c := range map[string]struct {
		exitCode int
		output   string
		faults   [3]string // how each begins
	}{
		"healthy":       {0, middle(), [3]string{}},
		"bad infoROM":   {14, middle() + "WARNING: infoROM is corrupted at gpu 0000:3B:00.0\n", [3]string{}},
		"ECC":           {0, middle(eccField, "2"), [3]string{1: "uncorrected ECC"}},
		"MIG":           {0, middle(migField, "Enabled", memoryField, "[Insufficient Permissions]"), [3]string{1: "MIG"}},
		"reset status":  {0, middle(resetField, "Yes"), [3]string{"", needsReset, shifted}},
		"reset reading": {0, middle(stateField, "[GPU requires reset]"), [3]string{"", needsReset, shifted}},
		"recovery":      {0, middle(recoveryField, "Reboot"), [3]string{"", needsReset, shifted}},
		"lost reading":  {15, middle(memoryField, "[GPU is lost]"), [3]string{"", notAnswering, shifted}},
		"no UUID":       {0, middle(uuidField, "[Unknown Error]"), [3]string{"", notAnswering, shifted}},
		"off the bus":   {0, card(0) + lostCard + card(2), [3]string{"", notAnswering, shifted}},
		"renumbered":    {0, card(0) + card(2, indexField, "1"), [3]string{"", notAnswering, "its index has changed"}},
		"last is gone":  {0, card(0) + card(1), [3]string{2: notAnswering}},
		"only an error": {255, lostCard, [3]string{notAnswering, notAnswering, notAnswering}},
		"no driver":     {9, noDriver, [3]string{notAnswering, notAnswering, notAnswering}},
	} {
		t.Run(name, func(t *testing.T) {
			healthy := devicesOf(parseRows(middle(), allFields))
			fakeOutput(t, c.exitCode, c.output)
			checked := Recheck(t.Context(), healthy)
			for i, want := range c.faults {
				if got := checked[i].Fault; !strings.HasPrefix(got, want) || (got == "") != (want == "") {
					t.Errorf("card %d has fault %q, want %q", i, got, want)
				}
			}
			fakeOutput(t, 0, middle())
			if got := Recheck(t.Context(), checked); !slices.Equal(got, healthy) {
				t.Errorf("after a repair got %+v, want %+v", got, healthy)
			}
		})
	}
}

func TestModels(t *testing.T) {
	for product, want := range map[string]string{
		"NVIDIA H100 80GB HBM3":                        "H100",
		"NVIDIA A100-SXM4-40GB":                        "A100",
		"Tesla T4":                                     "T4",
		"NVIDIA L40S":                                  "L40S",
		"NVIDIA GeForce RTX 4070 Ti SUPER":             "RTX4070TiSUPER",
		"NVIDIA RTX A6000":                             "RTXA6000",
		"Quadro RTX 6000":                              "RTX6000",
		"NVIDIA RTX 6000 Ada Generation":               "RTX6000Ada",
		"NVIDIA RTX PRO 6000 Blackwell Server Edition": "RTXPRO6000",
		"NVIDIA TITAN V":                               "TITANV",
	} {
		if got := modelOf(product); got != want {
			t.Errorf("%q is %q, want %q", product, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(card(0) + lostCard + card(2))
	f.Add(card(1, nameField, "A, B") + card(0, stateField, "[GPU requires reset]") + card(1, eccField, "-1"))
	f.Fuzz(func(t *testing.T, output string) {
		fuzzcap.Watch(t)
		previous := -1
		for i, d := range devicesOf(parseRows(output, allFields)) {
			if d.Index <= previous || d.MemoryMiB < 0 || strings.ContainsAny(d.Model, " ,\t\n") {
				t.Fatalf("malformed device %+v after index %d", d, previous)
			}
			if d.Fault == "" && (d.Index != i || d.UUID == "") {
				t.Fatalf("device %+v at position %d cannot be addressed, but has no fault", d, i)
			}
			previous = d.Index
		}
	})
}
